"""What happens to a rig, and whether the programs inside held up."""
