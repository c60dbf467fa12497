# Fits ppr with its defaults; prints the seconds of one fit and its predictions.
job <- jsonlite::fromJSON(file("stdin"))
repeats <- 5
seconds <- system.time(for (i in seq_len(repeats)) fit <- ppr(job$X, job$y, nterms = job$terms))
result <- list(seconds = seconds[["elapsed"]] / repeats, predictions = predict(fit, job$X_test))
cat(jsonlite::toJSON(result, auto_unbox = TRUE, digits = NA))
