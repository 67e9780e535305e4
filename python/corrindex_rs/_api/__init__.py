"""The public calls, with one module for each topic. They adapt inputs and label results."""
