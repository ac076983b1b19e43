"""The watch over one camera: from its pictures to alarms and notifications."""
