"""What every layer may use: errors, dtypes, settings, logging, and host memory."""
