"""The recipes, and the stages that they are made of. Start at `pipeline.py`."""
