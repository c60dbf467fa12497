# The study of cheap/plain.py in SimDesign, on one core, with nothing saved to disk.
given <- jsonlite::fromJSON(file("stdin"))
set.seed(given$seed)
found <- SimDesign::runSimulation(
  design = SimDesign::createDesign(n = c(20, 100), df = c(3, 30)),
  replications = given$replicates,
  generate = function(condition, fixed_objects) rt(condition$n, condition$df),
  analyse = function(condition, dat, fixed_objects) c(mean = mean(dat), median = median(dat)),
  summarise = function(condition, results, fixed_objects) {
    c(bias = colMeans(results), mse = colMeans(results^2))
  },
  save = FALSE, verbose = FALSE, progress = FALSE
)
mse <- found$mse.mean[found$n == 100 & found$df == 30]
cat(jsonlite::toJSON(list(mse = mse), auto_unbox = TRUE, digits = NA))
