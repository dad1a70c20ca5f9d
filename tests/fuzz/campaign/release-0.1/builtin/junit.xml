<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="conform-diff" tests="2" failures="1" errors="0" time="0.3">
  <testsuite name="builtin" tests="2" failures="1" errors="0" skipped="0" time="0.3">
    <properties>
      <property name="version" value="built in, torch dialect"/>
      <property name="seed" value="1"/>
      <property name="programs" value="200"/>
      <property name="planted faults" value="gapped-write"/>
    </properties>
    <testcase classname="builtin" name="campaign" time="0.3">
      
    </testcase>
    <testcase classname="builtin" name="wrong-view-write_view" file="findings/wrong-view-write_view/case.json">
      
      <failure type="diverge" message="value, mutation">x = float32[3] [1, 2, 3]
def f(x):
    v = x[::2]
    v.add_(1)
    return x
f(x)

                 eager                  static
! output 0 (x)   float32[3] [2, 2, 4]   float32[3] [2, 0, 4]
! input x        float32[3] [2, 2, 4]   float32[3] [2, 0, 4]
</failure>
    </testcase>
  </testsuite>
</testsuites>
