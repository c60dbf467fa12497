# Writes the R files of tests/foreign. Run it in this folder: Rscript make.R
runs <- data.frame(
  i = rep(1:3, each = 2),
  method = factor(rep(c("naïve", "MI"), 3), levels = c("naïve", "MI")),
  b = c(1, 2, 2, NA, 3, 6),
  ok = c(TRUE, TRUE, FALSE, NA, TRUE, TRUE)
)
saveRDS(structure(runs, class = c("tbl_df", "tbl", "data.frame")), "tibble.rds")
saveRDS(cbind(b_1 = c(1, 2, 3), b_2 = c(2, NA, 6)), "matrix.rds")
saveRDS(rbind(b_1 = c(1, 2, 3), b_2 = c(2, NA, 6)), "replicated.rds")
settings <- data.frame(n = 10)
pilot <- runs[1:2, ]
seed <- 1
save(seed, settings, runs, file = "workspace.rda")
saveRDS(list(pilot = pilot, main = runs), "list.rds")
