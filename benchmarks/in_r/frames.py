"""A generator and a method in R. A data frame crosses to Python and back in every run."""

from simstudy import Study, r

study = Study("frames")
study.generator(n=[50])(r.function("regression.R", "simulate"))
study.method(r.function("regression.R", "least_squares"))
