package harness

// QuickJVM is the environment in which Java programs start fastest, at the cost of their top speed.
var QuickJVM = []string{"JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -XX:CICompilerCount=1 -Xmx512m"}
