"""From stored runs to statistics and figures. Nothing here trains an agent."""
