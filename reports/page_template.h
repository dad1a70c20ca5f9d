#pragma once

namespace conform {

// The template of index.html. The page loads no other resource, and its content security policy forbids doing
// so.
inline constexpr const char* kPageTemplate = R"page(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{{tally}}: conform-diff on {{target}}</title>
<style>
:root { color-scheme: light dark; --red: #c62828; --blue: #1565c0; --green: #2e7d32; --dim: #666; --line: #8884; --fill: #8881; }
@media (prefers-color-scheme: dark) { :root { --red: #ff8a80; --blue: #82b1ff; --green: #81c784; --dim: #aaa; } }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 68rem; margin: 1.5rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.6rem; margin-bottom: 0; }
h2 { font-size: 1.25rem; margin: 2.5rem 0 .5rem; }
h3 { font-size: 1.05rem; margin: 0; }
h4 { color: var(--dim); font-size: .8rem; letter-spacing: .04em; margin: 1rem 0 .25rem; text-transform: uppercase; }
a { color: var(--blue); }
pre, code, .cells, .text, .memory svg { font: 13px/1.45 ui-monospace, monospace; }
pre { background: var(--fill); border-radius: 6px; margin: 0; overflow: auto; padding: .6rem .8rem; }
table { border-collapse: collapse; overflow-wrap: normal; }
th, td { border-bottom: 1px solid var(--line); padding: .25rem 1rem .25rem 0; text-align: left; vertical-align: top; }
.wide, figure { margin: 0; overflow-x: auto; }
.number { font-variant-numeric: tabular-nums; text-align: right; white-space: nowrap; }
.note, figcaption { color: var(--dim); font-size: .85rem; }
.new, .differs { color: var(--red); font-weight: 600; }
.known { color: var(--dim); }
.fixed { color: var(--green); font-weight: 600; }
article { border: 1px solid var(--line); border-radius: 8px; margin: 1rem 0; padding: 1rem; }
article p, article ol { margin: .25rem 0; }
.halves { display: grid; gap: 0 2rem; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr)); }
.halves > div { min-width: 0; }
#causes td { white-space: nowrap; }
#causes .title { min-width: 18rem; overflow-wrap: anywhere; white-space: normal; }
#filters label { margin-right: 1rem; }
.results th { white-space: nowrap; }
.text { overflow-wrap: break-word; white-space: pre-wrap; }
.cells td { border: 1px solid var(--line); padding: 0 .35rem; text-align: right; white-space: nowrap; }
mark { background: #e5393533; color: var(--red); font-weight: 600; }
.memory { margin-bottom: .5rem; }
svg text { fill: currentColor; }
.memory rect { fill: var(--fill); }
.memory text { font-size: 11px; text-anchor: middle; }
.memory .label { font-size: 13px; text-anchor: end; }
.tensor .on { fill: #1e88e555; }
.write .on, .write .label { fill: var(--red); }
summary { cursor: pointer; }
details pre { max-height: 28rem; }
.repro { margin-top: .75rem; }
.repro button { margin: .25rem 0; }
.chart { font-size: 12px; max-width: 100%; }
.chart path { fill: none; stroke: var(--line); }
.chart .steps { stroke: var(--blue); stroke-width: 2; }
.chart circle { fill: currentColor; }
.zero { color: var(--dim); opacity: .5; }
.chips span { background: var(--fill); border-radius: 4px; display: inline-block; margin: 2px 0; padding: 0 .4rem; }
</style>
</head>
<body>
<h1>{{target}}: {{tally}}</h1>
<p>{{#date}}<time>{{date}}</time>. {{/date}}{{#version}}{{version}}. {{/version}}{{effort}}.
{{#faults}}Planted faults: {{faults}}.{{/faults}}
{{^judged}}<span class="new">No program was tested.</span>{{/judged}}
{{#errors}}<a href="#cases">{{errors}} could not be run.</a>{{/errors}}</p>
{{#alerts}}<p class="new" role="alert">{{.}}</p>{{/alerts}}

{{#has_rows}}
<form id="filters" autocomplete="off" onchange="for (const item of document.querySelectorAll('[data-status]')) item.hidden = [...this.elements].some(filter => filter.value && filter.value !== item.dataset[filter.name])">
<label>Status <select name="status"><option value="">any</option><option>new</option><option>known</option><option>fixed</option></select></label>
<label>Harm <select name="harm"><option value="">any</option>{{#harms}}<option>{{.}}</option>{{/harms}}</select></label>
</form>
<div class="wide"><table id="causes">
<tr><th>status</th><th>{{noun}}</th><th>harm</th>{{#many_targets}}<th>target</th>{{/many_targets}}{{^replay}}<th>where the bug is</th><th class="number" title="programs that hit the bug">hits</th>{{/replay}}<th>upstream report</th></tr>
{{#rows}}
<tr data-status="{{status}}" data-harm="{{harm}}"><td class="{{status}}">{{status}}</td>
<td class="title">{{#anchor}}<a href="#{{anchor}}">{{title}}</a>{{/anchor}}{{^anchor}}{{title}}{{/anchor}}<div class="note">{{id}}</div></td>
<td>{{harm}}</td>{{#many_targets}}<td>{{own_target}}</td>{{/many_targets}}
{{^replay}}<td>{{blame}}</td><td class="number">{{hits}}</td>{{/replay}}
<td>{{#link}}<a href="{{link}}">report</a>{{/link}}{{^link}}{{#issue}}{{issue}}{{/issue}}{{/link}}</td></tr>
{{/rows}}
</table></div>
{{/has_rows}}

{{#rows}}{{#anchor}}
<article id="{{anchor}}" data-status="{{status}}" data-harm="{{harm}}">
<h3>{{title}}</h3>
<p><code>{{id}}</code>, <span class="{{status}}">{{status}}</span> on {{own_target}}: {{kinds}}{{#blame}}. The bug is in {{blame}}{{/blame}}.
{{#link}}<a href="{{link}}">{{link}}</a>{{/link}}
{{^replay}}<a href="findings/{{id}}/report.md">report.md</a> &middot;
{{#has_repro}}<a href="findings/{{id}}/repro.py">repro.py</a> &middot;{{/has_repro}}
<a href="findings/{{id}}/case.json">case.json</a>{{/replay}}</p>
<div class="halves">
<div><h4>Program</h4><pre>{{program}}</pre>
{{#memory}}<h4>Memory in eager mode</h4>{{{memory}}}
<p class="note">Blue cells hold a tensor's elements, numbered in row-major order. Red cells are those that the statement writes.</p>{{/memory}}</div>
<div>{{#results}}<h4>Results</h4><div class="wide">{{{results}}}</div>{{/results}}
{{#has_essentials}}<h4>What the bug needs</h4><ol>{{#essentials}}<li>{{.}}</li>{{/essentials}}</ol>
<p class="note">Ops in the programs that triggered it: {{seen_with}}.</p>{{/has_essentials}}</div>
</div>
{{#repro}}<details class="repro"><summary>{{#has_repro}}Repro: a script that exits 1 while the bug is there{{/has_repro}}{{^has_repro}}Repro: save it as case.json, and run <code>conform-diff case.json</code>{{/has_repro}}</summary>
<button type="button" onclick="getSelection().selectAllChildren(this.nextElementSibling); if (document.execCommand('copy')) this.textContent = 'Copied'">Copy</button>
<pre>{{repro}}</pre></details>{{/repro}}
</article>
{{/anchor}}{{/rows}}

{{#chart}}
<h2>Bugs found over time</h2>
<svg class="chart" role="img" aria-label="Bugs found over time" width="700" viewBox="0 0 700 220">
<path d="M40 10V190H660"/><path class="steps" d="{{line}}"/>
{{#points}}<circle class="{{status}}" cx="{{x}}" cy="{{y}}" r="3.5"><title>{{title}}, at {{time}}</title></circle>{{/points}}
{{#ticks}}<text x="{{x}}" y="210" text-anchor="middle">{{time}}</text>{{/ticks}}
<text x="32" y="194" text-anchor="end">0</text><text x="32" y="14" text-anchor="end">{{most}}</text>
</svg>
{{/chart}}

<h2>Verdicts</h2>
<div class="wide"><table id="verdicts">
<tr>{{#counts}}<th class="number">{{name}}</th>{{/counts}}</tr>
<tr>{{#counts}}<td class="number">{{count}}</td>{{/counts}}</tr>
</table></div>
{{#has_rules}}<details><summary>Why programs were not compared</summary><div class="wide"><table>
{{#rules}}<tr><td class="number">{{count}}</td><td>{{verdict}}</td><td>{{rule}}</td></tr>{{/rules}}
</table></div></details>{{/has_rules}}
{{#has_cases}}<div class="wide"><table id="cases">
{{#cases}}<tr><td>{{verdict}}</td><td>{{path}}</td><td>{{rule}}</td></tr>{{/cases}}
</table></div>{{/has_cases}}

{{#has_steps}}
<h2>Where the time went</h2>
<div class="wide"><table id="steps">
<tr><th>step</th><th class="number">compiles</th><th class="number">time of all jobs</th><th class="number">share</th></tr>
{{#steps}}<tr><td>{{step}}</td><td class="number">{{compiles}}</td><td class="number">{{time}}</td><td class="number">{{share}}</td></tr>{{/steps}}
</table></div>
{{/has_steps}}

{{#coverage}}
<h2>Coverage</h2>
<p class="note">Each number is a count of programs. A hazard is a situation that compilers tend to get wrong. A write or a hazard counts only if compiling it wrongly would change a result.</p>
<div class="wide"><table id="writes">
<tr><th>kind of write \ layout of its destination</th>{{#columns}}<th class="number">{{.}}</th>{{/columns}}</tr>
{{#writes}}<tr><th>{{write}}</th>{{#cells}}<td class="number{{#zero}} zero{{/zero}}">{{count}}</td>{{/cells}}</tr>{{/writes}}
</table></div>
<h4>Hazards</h4>
<table id="hazards">{{#hazards}}<tr><td>{{name}}</td><td class="number">{{count}}</td></tr>{{/hazards}}</table>
<h4>Ops</h4>
<details id="ops"><summary>{{used}} of {{all}} ops{{#unused}}; never used: {{unused}}{{/unused}}</summary>
<p class="chips">{{#ops}}<span><code>{{name}}</code> {{count}}</span> {{/ops}}</p></details>
{{#patterns}}<p id="patterns">{{fired}} of the compiler's {{enabled}} enabled rewrite patterns fired. It has {{registered}} in all.</p>{{/patterns}}
{{/coverage}}

<h2>Versions and commands</h2>
<div class="wide"><table id="sources">
<tr><th>target</th><th>version</th><th>commit</th><th>vector instructions</th>{{^replay}}<th>seed</th>{{/replay}}<th class="number">programs</th><th>command</th></tr>
{{#sources}}<tr><td>{{target}}</td><td>{{version}}</td><td><code>{{commit}}</code></td><td>{{vector_isa}}</td>{{^replay}}<td>{{seed}}</td>{{/replay}}
<td class="number">{{programs}}</td><td><code>{{command}}</code></td></tr>{{/sources}}
</table></div>
</body>
</html>
)page";

}  // namespace conform
