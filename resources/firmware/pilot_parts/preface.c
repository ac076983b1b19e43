// An evolved spiking pilot, exported by Lobula. The next export replaces this file.
// It is $name, for the $robot, whose camera sees $view_deg degrees.
//
// This is C99 that allocates nothing. Declare these where you call them:
//
//   void pilot_start(uint32_t seed);
//     Call it first, and again to make the pilot forget all that it has seen.
//   bool pilot_step(const uint8_t *pixels, const float *speeds, float *motors);
//     Call it every 100 ms, with $pixels.
//     Speeds and motors are left then right, from -1 to 1 of the top speed. `speeds` are those
//     measured: on a blimp both are its airspeed, and wheels with no encoders may pass the last
//     `motors`.
//     If the camera has failed, it sets both motors to 0 and returns false.
//   float pilot_top_speed_m_s(void);
//   bool pilot_flies(void);
