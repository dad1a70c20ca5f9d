#pragma once

#include <vector>

#include "oracle/signature.h"
#include "oracle/verdict.h"

namespace conform {

// A program that diverged, before anything is known of why.
struct Lead {
  struct Clue {
    Symptom symptom;
    Outline outline;
  };

  Lead(Case program, Judgement judgement, Dialect dialect, double seconds);

  Case program;
  Judgement judgement;
  std::vector<Clue> clues;  // One for each symptom: a long program often shows several bugs.
  double seconds;           // When it was seen.
};

}  // namespace conform
