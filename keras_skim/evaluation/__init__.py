"""What a model does on labelled rows, as figures. `report/` puts them into words."""
