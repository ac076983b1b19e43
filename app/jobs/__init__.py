"""The jobs, each declared in one module, in the order of the toolbar."""

from lobula.app.jobs import driving, evolution, gimbal, surveillance, teaching, walkway

JOBS = (driving.JOB, evolution.JOB, walkway.JOB, surveillance.JOB, gimbal.JOB, teaching.JOB)
