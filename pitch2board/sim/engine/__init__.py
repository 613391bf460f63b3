"""Football: players, matches, the market, money and seasons, for every club."""
