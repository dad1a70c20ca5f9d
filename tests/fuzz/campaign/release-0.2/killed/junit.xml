<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="conform-diff" tests="4" failures="3" errors="0" time="0.3">
  <testsuite name="builtin" tests="4" failures="3" errors="0" skipped="0" time="0.3">
    <properties>
      <property name="version" value="built in, torch dialect"/>
      <property name="seed" value="2"/>
      <property name="command" value="conform-diff fuzz --out killed --fault gapped-write --fault noop-alias --fault late-copy --programs 1500 --seed 2 --without mutation"/>
      <property name="programs" value="114"/>
      <property name="planted faults" value="gapped-write, noop-alias, late-copy"/>
    </properties>
    <testcase classname="builtin" name="campaign" time="0.3">
      
      
      
      
    </testcase>
    <testcase classname="builtin" name="gapped-write" file="findings/gapped-write/case.json">
      <failure type="diverge" message="mutation">x = float32[2, 2] [[1, 2], [3, 4]]
def f(x):
    v = x.transpose(0, 1)
    v[0] = 2
f(x)

            eager                            static
! input x   float32[2, 2] [[2, 2], [2, 4]]   float32[2, 2] [[2, 0], [2, 0]]
</failure>
      
      
      
    </testcase>
    <testcase classname="builtin" name="late-copy" file="findings/late-copy/case.json">
      <failure type="diverge" message="mutation">x = float32[1] [1]
y = float32[1] [11]
def f(x, y):
    x.copy_(y)
    y.add_(1)
f(x, y)

            eager             static
! input x   float32[1] [11]   float32[1] [12]
  input y   float32[1] [12]   float32[1] [12]
</failure>
      
      
      
    </testcase>
    <testcase classname="builtin" name="noop-alias" file="findings/noop-alias/case.json">
      <failure type="diverge" message="alias">x = float32[1] [1]
def f(x):
    t = x.divide(1.0)
    return t
f(x)

                  eager            static
  output 0 (t)    float32[1] [1]   float32[1] [1]
  input x         float32[1] [1]   float32[1] [1]
! shared memory   none             input x with output 0 (t)
</failure>
      
      
      
    </testcase>
  </testsuite>
</testsuites>
