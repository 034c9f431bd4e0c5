//! InfluxDB's `pivot()`.
