<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="conform-diff" tests="3" failures="2" errors="0" time="0.9">
  <testsuite name="builtin" tests="3" failures="2" errors="0" skipped="0" time="0.9">
    <properties>
      <property name="version" value="built in, torch dialect"/>
      <property name="seed" value="1"/>
      <property name="command" value="conform-diff fuzz --out finished --fault gapped-write --fault noop-alias --programs 300 --seed 1 --without thrift"/>
      <property name="programs" value="300"/>
      <property name="planted faults" value="gapped-write, noop-alias"/>
    </properties>
    <testcase classname="builtin" name="campaign" time="0.9">
      
      
      
      
    </testcase>
    <testcase classname="builtin" name="gapped-write" file="findings/gapped-write/case.json">
      <failure type="diverge" message="mutation">x = float32[3] [1, 2, 3]
def f(x):
    v = x[::2]
    v.add_(1)
f(x)

            eager                  static
! input x   float32[3] [2, 2, 4]   float32[3] [2, 0, 4]
</failure>
      
      
      
    </testcase>
    <testcase classname="builtin" name="noop-alias" file="findings/noop-alias/case.json">
      <failure type="diverge" message="value, alias">x = float32[] 4
def f(x):
    t = x.clone()
    x.add_(1)
    return t
f(x)

                  eager         static
! output 0 (t)    float32[] 4   float32[] 5
  input x         float32[] 5   float32[] 5
! shared memory   none          input x with output 0 (t)
</failure>
      
      
      
    </testcase>
  </testsuite>
</testsuites>
