# Values on their way between R and Python.

# The environment of each loaded file. A model's formula refers to it, and must not carry a copy.
homes <- new.env()
name_of_home <- function(environment) attr(environment, "simstudy_home")
home_named <- function(name) if (is.null(homes[[name]])) globalenv() else homes[[name]]

# The value as vectors and lists, with only the attributes that from_r.py reads.
portable <- function(x) {
  if (is.null(x) || (is.atomic(x) && is.null(attributes(x)))) return(x)
  if (is.atomic(x)) return(portable_vector(x))
  if (is.data.frame(x)) return(portable_frame(x))
  if (typeof(x) == "list" && !is.object(x) && is.null(dim(x)) && has_usable_names(x)) {
    return(lapply(x, portable))
  }
  opaque(x)
}

has_usable_names <- function(x) {
  labels <- names(x)
  is.null(labels) || !(anyNA(labels) || !all(nzchar(labels)) || anyDuplicated(labels))
}

portable_vector <- function(x) {
  if (is.raw(x)) return(as.vector(x))
  if (length(attributes(x)) == 1 && !is.null(names(x))) return(x)
  labels <- names(x)
  if (is.factor(x)) {
    if (anyNA(levels(x))) return(opaque(x))
    kept <- list(levels = as.vector(levels(x)), class = c(if (is.ordered(x)) "ordered", "factor"))
  } else if (inherits(x, c("Date", "POSIXct"))) {
    kept <- list(class = class(x))
  } else if (is.object(x) && length(x) != 1 && !inherits(x, c("table", "AsIs"))) {
    return(opaque(x))
  } else if (length(dim(x)) > 1) {
    kept <- list(dim = as.vector(dim(x)))
    if (!is.null(dimnames(x))) kept$dimnames <- lapply(unname(dimnames(x)), as.vector)
  } else {
    kept <- list()
  }
  if (is.null(kept$dim)) kept$names <- as.vector(labels)
  attributes(x) <- kept
  x
}

portable_frame <- function(x) {
  columns <- lapply(unclass(x), portable)
  for (column in columns) {
    if (is.list(column) || is.raw(column) || !is.null(dim(column))) return(opaque(x))
  }
  if (!has_usable_names(columns)) return(opaque(x))
  rows <- .row_names_info(x, 0L)
  `attr<-`(columns, "row.names", if (is.character(rows)) as.vector(rows) else c(NA, -nrow(x)))
}

opaque <- function(x) {
  `attr<-`(serialize(x, NULL, refhook = name_of_home), "kind", as.vector(class(x))[[1]])
}

# The reverse of `opaque`, at any depth.
restored <- function(x) {
  if (is.double(x)) return(x)
  if (inherits(x, "RObject")) return(unserialize(unclass(x), refhook = home_named))
  if (is.list(x) && !is.object(x)) x[] <- lapply(x, restored)
  x
}

as_bytes <- function(x) serialize(x, NULL, xdr = FALSE, version = 2)
