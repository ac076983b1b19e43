"""The simulated tasks that a rover can be taught, each with a scripted teacher."""
