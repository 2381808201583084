"""Goal representations learnt online from frames (chapter 5)."""
