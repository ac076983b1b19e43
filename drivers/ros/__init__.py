"""ROS 2 robots, spoken to over DDS, and the messages that bags share with them."""
