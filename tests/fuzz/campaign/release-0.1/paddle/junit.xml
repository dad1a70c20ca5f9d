<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="conform-diff" tests="3" failures="2" errors="0" time="2.1">
  <testsuite name="paddle" tests="3" failures="2" errors="0" skipped="0" time="2.1">
    <properties>
      <property name="version" value="paddle 3.3.1"/>
      <property name="seed" value="1"/>
      <property name="programs" value="6"/>
      
    </properties>
    <testcase classname="paddle" name="campaign" time="2.1">
      
    </testcase>
    <testcase classname="paddle" name="dropped-write" file="findings/dropped-write/case.json">
      
      <failure type="diverge" message="mutation">x = float32[1] [1]
def f(x):
    x.add_(1)
f(x)

            eager            static
! input x   float32[1] [2]   float32[1] [1]
</failure>
    </testcase>
    <testcase classname="paddle" name="unshared-view" file="findings/unshared-view/case.json">
      
      <failure type="diverge" message="alias">x = complex64[1] [1+0j]
def f(x):
    v = x.view_as_real()
    return v
f(x)

                  eager                       static
  output 0 (v)    float32[1, 2] [[1, 0]]      float32[1, 2] [[1, 0]]
  input x         complex64[1] [1+0j]         complex64[1] [1+0j]
! shared memory   input x with output 0 (v)   none
</failure>
    </testcase>
  </testsuite>
</testsuites>
