"""What every prior shares: the prompt it gets, the loop it runs and the outline it returns."""
