"""Where a store's values come from: climate archives and the simulator."""
