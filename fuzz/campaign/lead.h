#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "fuzz/campaign/saved_lead.h"
#include "oracle/signature.h"
#include "oracle/verdict/verdict.h"

namespace conform {

// A program that diverged, before anything is known of why.
struct Lead {
  struct Clue {
    Symptom symptom;
    Outline outline;
  };

  // What a program keeps as causes are peeled off it.
  struct History {
    std::vector<std::string> credited;  // The causes that have it among their hits.
    int peelings = 0;
    std::shared_ptr<SavedLead> saved;
    std::string stands_for;  // The finding without a cause that it is the case of, if any.

    // Says whether it has a file for the next campaign to take up.
    bool keep() const {
      if (saved) saved->keep();
      return saved != nullptr;
    }
  };

  Lead(Case program, Judgement judgement, Dialect dialect, double seconds);

  Case program;
  Judgement judgement;
  std::vector<Clue> clues;  // One for each symptom: a long program often shows several bugs.
  double seconds;           // When it was seen.
  History history;

  enum class Purpose : std::uint8_t {
    Discovery,
    Example,  // A cause accounts for it, and lacks a case with such a symptom.
    Audit,    // A cause accounts for it, and that is to be checked.
  };
  Purpose purpose = Purpose::Discovery;
  bool is_accounted_for() const { return purpose != Purpose::Discovery; }
};

}  // namespace conform
