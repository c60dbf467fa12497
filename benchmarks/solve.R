# The sample sizes of cheap/power.py by SimSolve with its defaults, on one core, saving nothing.
# The test is the same arithmetic as ours, which is several times as fast as t.test.
given <- jsonlite::fromJSON(file("stdin"))
set.seed(given$seed)
found <- SimDesign::SimSolve(
  design = SimDesign::createDesign(n = NA, effect = given$effects),
  interval = given$interval, b = given$target,
  generate = function(condition, fixed_objects) {
    list(a = rnorm(condition$n), b = rnorm(condition$n, condition$effect))
  },
  analyse = function(condition, dat, fixed_objects) {
    se <- sqrt((var(dat$a) + var(dat$b)) / condition$n)
    2 * pt(-abs(mean(dat$b) - mean(dat$a)) / se, 2 * condition$n - 2) < 0.05
  },
  summarise = function(condition, results, fixed_objects) mean(unlist(results)),
  save = FALSE, verbose = FALSE
)
roots <- summary(found)
cat(jsonlite::toJSON(digits = NA, na = "null", list(
  value = found$n,
  lower = unname(sapply(roots, function(root) c(root$predCI.root, NA, NA)[1])),
  upper = unname(sapply(roots, function(root) c(root$predCI.root, NA, NA)[2])),
  replicates = unname(sapply(roots, function(root) root$total.replications))
)))
