"""Writes functions for LLVM, and turns them into machine code."""
