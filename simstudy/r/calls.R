# Calling the user's code, with its errors, warnings and random numbers accounted for.

state <- new.env()

# The answer to one request: what `work` returned, and what else happened meanwhile.
answer <- function(work, seed) {
  state$warnings <- state$opened <- state$calls <- state$error <- NULL
  seed <- c(10403L, 624L, seed) # Mersenne Twister, inversion, rejection: R's defaults.
  global <- globalenv()
  global$.Random.seed <- seed
  value <- tryCatch(
    portable(withCallingHandlers(work, warning = note_warning, error = note_calls)),
    error = note_error
  )
  left <- global$.Random.seed
  left <- if (!identical(left, seed)) as.integer(left)
  as_bytes(list(value, state$error, state$calls, state$warnings, state$opened, left))
}

call_function <- function(bytes) {
  request <- unserialize(bytes)
  answer(invoke(request[[1]], lapply(request[[2]], restored)), request[[3]])
}

# The call holds the arguments' names, as a user's would, and not their values.
invoke <- function(target, arguments) {
  home <- homes[[target[[1]]]]
  if (!identical(home, state$shown)) show_globally(home)
  named <- lapply(names(arguments), as.name)
  names(named) <- names(arguments)
  name <- target[[2]]
  callee <- if (name %in% names(arguments)) get(name, home) else as.name(name)
  eval(as.call(c(callee, named)), arguments, home)
}

# Packages look for a user's S3 methods and plug-ins among the global names. Only one file's
# functions are there at a time.
show_globally <- function(home) {
  rm(list = intersect(state$lent, names(globalenv())), envir = globalenv())
  functions <- Filter(is.function, as.list(home))
  list2env(functions, globalenv())
  state$shown <- home
  state$lent <- names(functions)
}

note_warning <- function(condition) {
  level <- getOption("warn")
  if (level < 2) { # From 2, R turns it into an error.
    if (level >= 0) state$warnings <- unique(c(state$warnings, text_of(condition)))
    tryInvokeRestart("muffleWarning")
  }
}

note_error <- function(condition) {
  state$error <- text_of(condition)
  NULL
}

text_of <- function(condition) enc2utf8(paste(conditionMessage(condition), collapse = " "))

# The user's calls that led to an error, each with its line where R knows it.
note_calls <- function(condition) {
  calls <- as.list(sys.calls())
  heads <- vapply(calls, function(call) deparse(call[[1]], nlines = 1), "")
  from <- match("eval", heads, length(heads)) + 2
  shown <- calls[seq_along(calls) >= from & !heads %in% c(".handleSimpleError", "h")]
  shown <- Filter(function(call) !is.function(call[[1]]), utils::head(shown, 20))
  state$calls <- vapply(shown, function(call) {
    place <- attr(call, "srcref")
    text <- deparse(call, width.cutoff = 100, nlines = 1)
    if (is.null(place)) return(text)
    sprintf("%s, line %d: %s", attr(place, "srcfile")$filename, place[[1]], text)
  }, "")
}

# R's readers all open a connection. Those for reading are noted, since they are a run's inputs.
note_opened <- function(description, open) {
  if (is.character(description) && length(description) == 1 && !grepl("[wa]", open)) {
    path <- path.expand(description)
    if (!startsWith(path, "/")) path <- file.path(getwd(), path)
    own <- startsWith(path, paste0(c(tempdir(), R.home(), .libPaths()), "/"))
    if (nzchar(description) && !any(own)) state$opened <- unique(c(state$opened, path))
  }
}

start <- function() {
  for (name in c("methods", "datasets", "utils", "grDevices", "graphics", "stats")) {
    library(name, character.only = TRUE)
  }
  if (!l10n_info()$`UTF-8`) Sys.setlocale("LC_CTYPE", "C.UTF-8")
  Sys.setlocale("LC_COLLATE", "C") # The order of a factor's levels must not depend on the machine.
  for (name in c("file", "gzfile", "bzfile", "xzfile")) {
    opener <- baseenv()[[name]]
    noting <- as.call(c(note_opened, quote(description), quote(open)))
    body(opener) <- call("{", noting, body(opener))
    unlockBinding(name, baseenv())
    assign(name, opener, baseenv())
    lockBinding(name, baseenv())
  }
  tempdir()
}
