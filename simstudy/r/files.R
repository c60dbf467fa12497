# Loading a user's file into an environment of its own, and finding out what it depends on.

load_file <- function(bytes) {
  request <- unserialize(bytes)
  answer(do.call(load_and_describe, request[[1]]), request[[2]])
}

# `texts` stand in for the files of those paths. Relative paths count from `folder`.
load_and_describe <- function(id, path, folder, texts) {
  reader <- list2env(list(folder = folder, beside = dirname(path), given = texts))
  reader$texts <- list()
  tools <- new.env(parent = globalenv()) # Out of the reach of rm(list = ls()).
  home <- homes[[id]] <- structure(new.env(parent = tools), simstudy_home = id)
  tools$source <- function(file, local = FALSE, chdir = FALSE, ...) {
    where <- if (is.environment(local)) local else if (isTRUE(local)) parent.frame() else home
    found <- if (is.character(file)) find_file(reader, file)
    if (is.null(found) || (isTRUE(reader$loaded) && is.null(reader$texts[[found]]))) {
      return(base::source(file, local = where, chdir = chdir, ...))
    }
    run_file(reader, found, where, if (chdir) dirname(found) else getwd())
  }
  attached <- .packages()
  show_globally(new.env())
  suppressPackageStartupMessages(run_file(reader, path, home, folder))
  reader$loaded <- TRUE
  describe(reader, home, setdiff(.packages(), attached))
}

find_file <- function(reader, name) {
  name <- path.expand(name)
  places <- c(if (!isTRUE(reader$loaded)) getwd(), reader$folder, reader$beside)
  for (path in if (startsWith(name, "/")) name else file.path(places, name)) {
    path <- gsub("/(\\./)+", "/", path)
    if (path %in% names(reader$given) || utils::file_test("-f", path)) return(path)
  }
}

parse_file <- function(reader, path, keep_source) {
  if (is.null(text <- reader$texts[[path]]) && is.null(text <- reader$given[[path]])) {
    opened <- state$opened
    bytes <- readBin(path, "raw", file.size(path))
    state$opened <- opened
    if (any(bytes == 0) || !validUTF8(text <- rawToChar(bytes))) {
      stop(basename(path), " is not in UTF-8. Save it with that encoding.")
    }
    Encoding(text) <- "UTF-8"
  }
  reader$texts[[path]] <- text
  lines <- c(strsplit(sub("^\ufeff", "", text), "\r\n|\r|\n")[[1]], "")
  origin <- if (keep_source) srcfilecopy(basename(path), lines) else basename(path)
  parse(text = lines, srcfile = origin, keep.source = keep_source, encoding = "UTF-8")
}

run_file <- function(reader, path, where, folder) {
  before <- setwd(folder)
  on.exit(setwd(before))
  invisible(list(value = eval(parse_file(reader, path, TRUE), where)))
}

describe <- function(reader, home, attached) {
  code <- list()
  strings <- packages <- character()
  while (length(code) < length(reader$texts)) {
    parsed <- parse_file(reader, names(reader$texts)[[length(code) + 1]], FALSE)
    code <- c(code, list(parsed))
    found <- mentions(parsed)
    strings <- union(strings, found$strings)
    words <- c(found$strings, all.names(parsed))
    packages <- c(packages, found$packages, intersect(words, .packages()))
    for (name in found$sourced) { # A function may source a file only when it is called.
      if (!is.null(path <- find_file(reader, name))) parse_file(reader, path, FALSE)
    }
  }
  exact <- c("keepInteger", "keepNA", "digits17")
  statements <- lapply(code, lapply, function(x) deparse1(x, "\n", control = exact))
  functions <- Filter(function(x) typeof(x) == "closure", as.list(home, all.names = TRUE))
  list(
    texts = reader$texts, code = statements, strings = as.list(strings),
    functions = lapply(functions, describe_function), packages = installed(c(packages, attached))
  )
}

# The strings in this code, and the packages and files that it asks for by name.
mentions <- function(code) {
  found <- list2env(list(strings = character(), packages = character(), sourced = character()))
  asking <- c("::", ":::", "library", "require", "requireNamespace", "loadNamespace")
  waiting <- as.list(code)
  while (length(waiting)) { # Level by level, since a long formula is deeper than R may recurse.
    found$strings <- c(found$strings, unlist(Filter(is.character, waiting)))
    nested <- waiting[vapply(waiting, function(x) is.call(x) || is.pairlist(x), NA)]
    for (part in nested) {
      if (!is.call(part) || length(part) < 2 || !is.name(part[[1]])) next
      head <- as.character(part[[1]])
      if (head %in% asking) found$packages <- c(found$packages, as.character(part[2]))
      if (head == "source") found$sourced <- c(found$sourced, as.character(part[2]))
    }
    waiting <- unlist(lapply(nested, as.list), recursive = FALSE, use.names = FALSE)
  }
  found
}

describe_function <- function(f) {
  place <- attr(f, "srcref")
  lines <- attr(place, "srcfile")$lines
  above <- if (is.null(lines)) character() else rev(lines[seq_len(place[[1]] - 1)])
  comment <- rev(above[cumsum(!grepl("^\\s*#", above)) == 0])
  text <- if (is.null(lines)) deparse(f) else lines[place[[1]]:place[[3]]]
  list(
    required = lapply(as.list(formals(f)), function(default) identical(default, quote(expr = ))),
    names = as.list(unique(all.names(as.call(c(quote(list), formals(f), body(f)))))),
    source = paste(text, collapse = "\n"),
    doc = paste(sub("^\\s*#+'? ?", "", comment), collapse = "\n")
  )
}

# The version and the DESCRIPTION file of R, of these packages, and of all that they need.
installed <- function(wanted) {
  found <- list(R = list(as.character(getRversion()), system.file("DESCRIPTION")))
  seen <- c("R", NA)
  while (length(wanted <- setdiff(wanted, seen))) {
    seen <- c(seen, name <- wanted[[1]])
    if (!nzchar(path <- system.file("DESCRIPTION", package = name))) next
    fields <- utils::packageDescription(name)
    if (identical(fields$Priority, "base")) next
    found[[paste("R package", name)]] <- list(fields$Version, path)
    needs <- strsplit(paste(c(fields$Depends, fields$Imports), collapse = ","), ",")[[1]]
    wanted <- c(wanted, trimws(sub("\\(.*", "", needs)))
  }
  found
}
