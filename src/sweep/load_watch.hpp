// Notices when other programs take processor time during a run.
#pragma once

#include <optional>
#include <string>

namespace gpuworth {

class LoadWatch {
 public:
  struct Reading {
    double wall_seconds = 0;
    double other_busy_seconds = 0;  // processor time that was not ours, since any fixed moment
  };

  LoadWatch(const Reading& start, int cores) : last_(start), cores_(cores) {}

  void add(const Reading& now);
  // Nothing if the machine was quiet enough.
  std::optional<std::string> warning() const;

 private:
  Reading last_;
  int cores_;
  double watched_seconds_ = 0, disturbed_seconds_ = 0, disturbing_seconds_ = 0;
};

}  // namespace gpuworth
