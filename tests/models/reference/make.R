# Writes r_values.json. Run from this folder: Rscript make.R
set.seed(1)
lattice <- as.matrix(expand.grid(seq(-1, 1, 0.1), seq(-1, 1, 0.1)))

product <- lapply(1:5, function(replicate) {
  x <- matrix(round(runif(200, -1, 1), 3), ncol = 2)
  y <- round(x[, 1] * x[, 2] + rnorm(100, sd = 0.1), 3)
  errors <- sapply(c("supsmu", "gcvspline"), function(smoother) {
    fit <- ppr(x, y, nterms = 2, max.terms = 5, sm.method = smoother)
    mean((predict(fit, lattice) - lattice[, 1] * lattice[, 2])^2)
  })
  list(x = x, y = y, lattice_errors = errors)
})

describe <- function(fit, fitted) list(aic = AIC(fit), bic = BIC(fit), fitted = head(fitted, 5))
linear <- lm(Sepal.Length ~ Sepal.Width + Petal.Length + Species, iris)
logistic <- glm(case ~ age + parity + induced + spontaneous, binomial, infert)
multinomial <- nnet::multinom(Species ~ Sepal.Width, iris, reltol = 1e-14, trace = FALSE)

jsonlite::write_json(
  list(
    product = product,
    lm = describe(linear, fitted(linear)),
    glm = describe(logistic, fitted(logistic)),
    multinom = describe(multinomial, fitted(multinomial))
  ),
  "r_values.json", digits = 10, auto_unbox = TRUE
)
