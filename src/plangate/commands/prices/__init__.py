"""`plangate prices update`: current prices from AWS's and Azure's public lists."""
