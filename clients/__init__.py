"""Runs real OpenCL applications on Weft and on other drivers."""
