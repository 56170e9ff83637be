"""Weft, an OpenCL driver. PyOpenCL finds it without this package being imported."""
