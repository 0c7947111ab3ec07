"""The sweep: a schedule is lowered to a nest of loops, and LLVM turns the nest into machine code."""
