"""The names that simstudy itself puts into tables and into the environment."""

STANDARD = ("truth", "estimate", "se", "se_df", "lower", "upper", "p_value")
INTERVAL = ("estimate", "se", "se_df", "lower", "upper")
COORDINATES = ("generator", "replicate", "method", "start")
RUN_COLUMNS = ("run_status", "run_message", "run_warnings", "run_seconds", "run_excluded")
SUMMARY_COLUMNS = (
    *("estimand", "measure", "value", "mcse", "n_ok", "n_failed", "n_excluded"),
    *("compared_with", "caution"),
)
# A metric may take the name of any other built-in measure, which then gives way.
CORE_MEASURES = (
    *("bias", "relative_bias", "empirical_se", "mse", "rmse", "model_se", "model_se_error"),
    *("precision_gain", "coverage", "bias_eliminated_coverage", "power"),
)

NOT_FOR_OUTPUTS = frozenset((*COORDINATES, *RUN_COLUMNS, "estimand", "rng"))
NOT_FOR_METRICS = NOT_FOR_OUTPUTS.union(STANDARD)
NOT_FOR_FACTORS = NOT_FOR_METRICS.union(SUMMARY_COLUMNS)

# Sums are ordered differently with another number of threads, and so round differently.
ONE_THREAD = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR")
} | {"VECLIB_MAXIMUM_THREADS": "1", "POLARS_MAX_THREADS": "1"}
