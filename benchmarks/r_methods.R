# The study of in_r/frames.py in SimDesign, on one core, with nothing saved to disk.
given <- jsonlite::fromJSON(file("stdin"))
source(given$functions)
set.seed(given$seed)
found <- SimDesign::runSimulation(
  design = SimDesign::createDesign(n = 50),
  replications = given$replicates,
  generate = function(condition, fixed_objects) simulate(condition$n)$data,
  analyse = function(condition, dat, fixed_objects) least_squares(dat),
  summarise = function(condition, results, fixed_objects) c(spread = sd(results$estimate)),
  save = FALSE, verbose = FALSE, progress = FALSE
)
cat(jsonlite::toJSON(list(spread = found$spread), auto_unbox = TRUE, digits = NA))
