"""The `sealegs` command. No other package parses arguments or imports this one."""
