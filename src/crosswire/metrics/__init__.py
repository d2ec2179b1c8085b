"""The test errors. Every file here is a metric of its name, with a function `errors`."""
