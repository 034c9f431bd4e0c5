//! Plans and runs queries: scan, filter, project, reshape, sort and limit.
