# A regression on 50 rows. Both studies here use these functions, and so does SimDesign.
simulate <- function(n) {
  x <- rnorm(n)
  list(data = data.frame(x = x, y = x + rnorm(n)), truth = 1)
}

least_squares <- function(data) {
  slope <- coef(summary(lm(y ~ x, data)))["x", ]
  c(estimate = slope[[1]], se = slope[[2]])
}

on_vectors <- function(x, y) least_squares(list(x = x, y = y))
