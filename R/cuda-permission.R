# Whether this process may use the GPU's counters, and what to do if not.

# NA where the driver does not say.
counters_are_allowed <- function(
  parameters = "/proc/driver/nvidia/params",
  status = "/proc/self/status"
) {
  setting <- if (file.exists(parameters)) {
    grep("^RmProfilingAdminOnly:", readLines(parameters), value = TRUE)
  }
  if (length(setting) == 0) NA else endsWith(setting[1], " 0") || has_admin_capability(status)
}

has_admin_capability <- function(status) {
  cap_sys_admin <- 2^21
  mask <- grep("^CapEff:", readLines(status), value = TRUE)
  isTRUE(bitwAnd(strtoi(substring(mask, nchar(mask) - 5), 16L), cap_sys_admin) > 0)
}

permission_cure <-
  "Put 'options nvidia NVreg_RestrictProfilingToAdminUsers=0' in a file under /etc/modprobe.d, and reboot."

denial_cause <- "This machine keeps them for administrators (ERR_NVGPUCTRPERM)."

denial_cure <- paste(
  "Run R as root, or ask an administrator for this:",
  permission_cure,
  "The option 'blocktimes' needs no permission."
)
