# The ESL study's network fits and test errors with nnet. Each file holds a data set as doubles,
# column after column with the response last; the first 100 of its 10,100 rows are for training.
given <- jsonlite::fromJSON(file("stdin"))
grid <- expand.grid(start = 1:10, decay = c(0, 0.0005, seq(0.02, 0.14, 0.02)), hidden = 1:10)

one_set <- function(file) {
  all <- matrix(readBin(file, "double", file.size(file) / 8), nrow = 10100)
  all <- scale(all, colMeans(all[1:100, ]), apply(all[1:100, ], 2, sd) * sqrt(99 / 100))
  y <- ncol(all)
  train <- all[1:100, -y]
  test <- all[-(1:100), -y]
  target <- all[-(1:100), y]
  one_fit <- function(hidden, decay) {
    began <- proc.time()[["elapsed"]]
    fit <- nnet::nnet(train, all[1:100, y],
      size = hidden, decay = decay, rang = 0.7, linout = TRUE, maxit = 1000, trace = FALSE
    )
    seconds <- proc.time()[["elapsed"]] - began
    c(seconds = seconds, decay = decay, objective = fit$value, error = mean((target - predict(fit, test))^2))
  }
  t(mapply(one_fit, grid$hidden, grid$decay))
}

RNGkind("L'Ecuyer-CMRG")
set.seed(given$seed)
runs <- as.data.frame(do.call(rbind, parallel::mclapply(given$files, one_set, mc.cores = given$cores)))
found <- list(fitting = sum(runs$seconds), objective = mean(runs$objective[runs$decay > 0]))
cat(jsonlite::toJSON(found, auto_unbox = TRUE, digits = NA))
