#pragma once

namespace rankcast {

/// Puts off each signal that would end the process, so that temporary files can be renamed or
/// removed first. The signal takes effect when the last of these objects is destroyed. Signals that
/// the program handles or ignores are left alone.
class HeldSignals {
 public:
  HeldSignals();
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals();

  [[nodiscard]] static bool any_waiting();
};

}  // namespace rankcast
