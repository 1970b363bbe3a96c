"""What a fit says about its points: statistics, uncertainty and the choice of order."""
