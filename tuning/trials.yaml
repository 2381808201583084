# Every tuning trial. All run on generated mazes with seeds from 100 up; docs/tuning.md explains.

# The values that tuning started from, so that a trial keeps its meaning when a default changes.
starting_point:
  Learner: {hidden: [64, 64, 64], batch_size: 256, steps_per_update: 8, learning_rate: 1.0e-3,
            activation: relu, layer_norm: false, frequencies: [1.1, 2.2, 4.4], target_rate: 0.2,
            action_l2: 0.1}
  Target: {temperature: 1}
  SkillModel: {balance: true, frequencies: [], learning_rate: 1.0e-3, history: 1000}
  Validity: {bandwidth: 1, nu: 0.01, samples: 1000, sharpness: null, tail: flat}
  Svgd: {bandwidth: 1, learning_rate: 0.05, optimiser: adam}
  Mega: {bandwidth: 0.1, candidates: 100, cutoff: -3}
  Gan: {goal_noise: 0, learning_rate: 1.0e-3, history: 1000, updates: 100, interval: 2000}
  LearningProgress: {alpha: -1, bandwidth: 0.1, candidates: 1000, window: 300, reach: 0.5,
                     random_share: 0.2}
  UniformDifficulty: {alpha: -1, bandwidth: 0.1, candidates: 1000, levels: 10, interval: 4000}
  ValueDisagreement: {power: 1}
  RareFailures: {samples: 20000, place: 0.3, rarity: 1, failure: 2, history: 300, reach: 0.2}
  LatentLearner: {hidden: [64, 64, 64], learning_rate: 3.0e-3, frequencies: [1.7, 3.9, 9.1],
                  diagonals: false, batch_size: 256, steps_per_update: 8, parallel_episodes: 32,
                  annealing: 0}
  ImageNetwork: {resolution: 16, channels: [], stride: 2, keypoints: 0, hidden: [64, 64]}
  Vae: {beta: 2, input_gain: 4, learning_rate: 2.0e-3, acting_rate: 0.02, threshold: 0.1,
        batch_size: 100, output_gain: 1, initial_log_std: 0, free_nats: 0}
  VaeSchedule: {early_steps: 100000, early_interval: 5000, interval: 10000, epochs: 1, updates: 200,
                train_size: 20000, max_frames: null}
  LatentMega: {bandwidth: 0.1}
  Uniform: {resample: false, normalize: false, cap_quantile: 1}
  ClosedForm: {alpha: -0.03, resample: false, normalize: false, cap_quantile: 1}
  Learnt: {temperature: 30, learning_rate: 1.0e-3, batch_size: 100, updates: 40, resample: false,
           normalize: false, cap_quantile: 1}

stages:
  learner:
    runs: &four [[generated-5x5-1, 100], [generated-5x5-2, 101], [generated-5x5-3, 102], [generated-5x5-4, 103]]
    settings: {steps: 240000, evaluations: 20}
    trials:
      svgg: &learners
        - {}
        - {learner: {frequencies: []}}
        - {learner: {activation: gelu, layer_norm: true}}
        - {learner: {learning_rate: 3.0e-3}}
        - {learner: {batch_size: 128, steps_per_update: 4}}
        - {learner: {target_rate: 0.5}}
      mega: *learners

  selectors:
    runs: *four
    settings: {steps: 240000, evaluations: 20, learner: {learning_rate: 3.0e-3}}
    trials:
      svgg:
        - {}
        - {goals: {target: {temperature: 10}, sampler: {learning_rate: 0.1}}}
        - {goals: {target: {temperature: 3}, sampler: {bandwidth: median}}}
        - {goals: {sampler: {optimiser: plain, learning_rate: 1.0e-3}}}
        - {goals: {sampler: {bandwidth: 0.3}}}
        - {goals: {target: {skill_model: {balance: false}}}}
        - {goals: {target: {validity: {bandwidth: 0.4, nu: 0.003, samples: 3000, sharpness: 10}}, sampler: {bandwidth: 0.3}}}
        - {goals: {target: {validity: {sharpness: 3}}, sampler: {learning_rate: 0.3}}}
        - {goals: {target: {skill_model: {learning_rate: 1.0e-4}}}}
        - {goals: {target: {temperature: 3, skill_model: {balance: false}, validity: {bandwidth: 0.4, nu: 0.003, samples: 3000, sharpness: 30}}, sampler: {bandwidth: 0.3}}}
        - {goals: {target: {temperature: 3, skill_model: {balance: false}, validity: {bandwidth: 0.25, nu: 0.003, samples: 3000, sharpness: 30}}, sampler: {bandwidth: 0.3}}}
        - {goals: {target: {temperature: 10, skill_model: {balance: false, learning_rate: 2.0e-4}, validity: {bandwidth: 0.4, nu: 0.003, samples: 3000, sharpness: 100}}, sampler: {bandwidth: 0.5}}}
        - {goals: {target: {temperature: 3, skill_model: {balance: false}, validity: {bandwidth: 0.6, nu: 0.003, samples: 3000, sharpness: 30}}, sampler: {bandwidth: 0.5}}}
        - {goals: {target: {temperature: 5, skill_model: {balance: false}, validity: {bandwidth: 0.3, nu: 0.001, samples: 5000, sharpness: 15}}, sampler: {bandwidth: 0.3}}}
        - {goals: {target: {temperature: 3, skill_model: {balance: false, history: 300}, validity: {bandwidth: 0.4, nu: 0.003, samples: 3000, sharpness: 20}}, sampler: {bandwidth: 0.6, learning_rate: 0.1}}}
      mega:
        - {}
        - {goals: {bandwidth: 0.05}}
        - {goals: {bandwidth: 0.2}}
        - {goals: {cutoff: null}}
        - {goals: {candidates: 30}}
        - {goals: {candidates: 300}}
        - {goals: {bandwidth: 0.025}}
        - {goals: {bandwidth: 0.07}}
        - {goals: {bandwidth: 0.05, cutoff: null}}
        - {goals: {bandwidth: 0.05, candidates: 200}}
        - {goals: {candidates: 200, cutoff: null}}
        - {goals: {candidates: 60}}
        - {goals: {cutoff: -10}}
        - {goals: {density_samples: 2000}}
        - {goals: {pool: 3200}}
      goalgan:
        - {}
        - {goals: {sampler: {goal_noise: 0.5}}}
        - {goals: {target: {band: [0.3, 0.7]}, sampler: {goal_noise: 0.5}}}
        - {goals: {target: {skill_model: {balance: false}}, sampler: {goal_noise: 0.2}}}
        - {goals: {sampler: {updates: 25}}}
        - {goals: {sampler: {goal_noise: 1, updates: 25}}}
        - {goals: {sampler: {goal_noise: 0.5, updates: 25}}}
        - {goals: {target: {skill_model: {balance: false}}, sampler: {goal_noise: 0.5}}}
        - {goals: {target: {skill_model: {balance: false}}, sampler: {goal_noise: 0.5, updates: 25}}}
        - {goals: {target: {skill_model: {balance: false}}, sampler: {goal_noise: 1, updates: 25}}}
        - {goals: {target: {skill_model: {balance: false}}, sampler: {goal_noise: 2, updates: 25}}}
        - {goals: {target: {band: [0.2, 0.8], skill_model: {balance: false}}, sampler: {goal_noise: 0.5, updates: 25}}}
        - {goals: {target: {skill_model: {balance: false}}, sampler: {goal_noise: 0.5, updates: 25, history: 200}}}
        - {goals: {target: {skill_model: {balance: false}}, sampler: {goal_noise: 0.5, updates: 25, learning_rate: 2.0e-4}}}
        - {goals: {target: {skill_model: {balance: false, learning_rate: 2.0e-4}}, sampler: {goal_noise: 0.5, updates: 25}}}
      learning-progress:
        - {}
        - {goals: {alpha: 0}}
        - {goals: {window: 100}}
        - {goals: {window: 1000}}
        - {goals: {reach: 0.2}}
        - {goals: {reach: 1}}
        - {goals: {random_share: 0.5}}
        - {goals: {bandwidth: 0.05, candidates: 3000}}
        - {goals: {random_share: 0.05}}
        - {goals: {random_share: 0.9}}
        - {goals: {window: 30}}
        - {goals: {bandwidth: 0.2}}
        - {goals: {bandwidth: 0.05}}
        - {goals: {reach: 2}}
        - {goals: {window: 100, reach: 1, random_share: 0.5}}
      uniform-difficulty:
        - {}
        - {goals: {alpha: 0, skill_model: {balance: false}}}
        - {goals: {skill_model: {balance: false}}}
        - {goals: {skill_model: {balance: false, history: 300}}}
        - {goals: {levels: 3, skill_model: {balance: false}}}
        - {goals: {levels: 30, skill_model: {balance: false}}}
        - {goals: {skill_model: {balance: false, frequencies: [1.7, 3.9]}}}
        - {goals: {bandwidth: 0.05, candidates: 3000, skill_model: {balance: false}}}
        - {goals: {levels: 2, skill_model: {balance: false}}}
        - {goals: {levels: 5, skill_model: {balance: false, history: 300}}}
        - {goals: {skill_model: {balance: false, history: 100}}}
        - {goals: {bandwidth: 0.2, skill_model: {balance: false, history: 300}}}
        - {goals: {bandwidth: 0.05, skill_model: {balance: false, history: 300}}}
        - {goals: {skill_model: {balance: false, history: 300, learning_rate: 2.0e-4}}}
        - {goals: {levels: 30, skill_model: {balance: false, history: 300}}}
      value-disagreement:
        - {}
        - {goals: {power: 3}}
        - {goals: {power: 6}}
        - {goals: {power: 3, bandwidth: 0.05}}
        - {goals: {power: 3, alpha: -2}}
        - {goals: {power: 3, alpha: 0}}
        - {goals: {power: 3}, learner: {spare_critics: 4}}

  full_length:  # does the best method level off within the planned length?
    runs: *four
    settings: {steps: 480000, evaluations: 20, learner: {learning_rate: 3.0e-3}}
    trials:
      mega:
        - {}
        - {learner: {frequencies: [1.1, 2.2, 4.4, 8.8]}}
        - {learner: {frequencies: [1.7, 3.9, 9.1]}}
        - {learner: {target_rate: 0.1}}
        - {learner: {batch_size: 128, steps_per_update: 4}}

  # From pixels. Each trial of a shared setting runs under all three weightings.
  encoder:
    runs: *four
    settings: &short {steps: 240000, evaluations: 8, snapshots: 4}
    trials:
      rig: &encoders
        - {representation: {network: {resolution: 8}}}
        - {representation: {network: {resolution: 8}, beta: 20}}
        - {representation: {network: {resolution: 5}}}
      skewfit: *encoders
      droide: *encoders

  weights:  # RIG has none to tune
    runs: *four
    settings: {<<: *short, representation: {network: {resolution: 8}}}
    trials:
      droide:
        - {representation: {weighting: {temperature: 3, resample: true}}}
        - {representation: {weighting: {temperature: 1, resample: true}}}
        - {representation: {weighting: {temperature: 3}}}
        - {representation: {weighting: {temperature: 1, resample: true, learning_rate: 1.0e-4}}}
      skewfit:
        - {representation: {weighting: {alpha: -0.1, resample: true}}}
        - {representation: {weighting: {alpha: -0.5, resample: true}}}
        - {representation: {weighting: {alpha: -0.1}}}
        - {representation: {weighting: {alpha: -1}}}

  shared:  # the weights follow the VAE closely from here on
    runs: *four
    settings:
      <<: *short
      representation:
        network: {resolution: 5}
        schedule: {epochs: 10, updates: 10, train_size: 2000}
    weightings:
      skewfit: {alpha: -0.05, resample: true}
      droide: {temperature: 1, updates: 5, resample: true}
    trials:
      droide: &shared
        - {learner: {diagonals: true}}
        - {representation: {learning_rate: 5.0e-4, acting_rate: 0.005}}
        - {representation: {threshold: 0.2}}
        - {representation: {beta: 0.5}}
      skewfit: *shared
      rig: *shared

  exploration:
    runs: *four
    settings:
      <<: *short
      learner: {diagonals: true}
      representation:
        network: {resolution: 5}
        beta: 1
        threshold: 0.15
        schedule: {epochs: 10, updates: 20, train_size: 10000}
    weightings:
      skewfit: {alpha: -0.05, resample: true}
      droide: {temperature: 1, updates: 10, resample: true}
    trials:
      droide: &exploration
        - {}
        - {learner: {random_action_growth: 0.5}}
        - {learner: {random_action: 0.3, action_noise: 0.2}}
        - {representation: {network: {resolution: 4}, input_gain: 12}}
      skewfit: *exploration
      rig: *exploration

  longer:  # four times the steps for the same number of updates
    runs: *four
    settings: &longer
      <<: *short
      steps: 960000
      learner: {diagonals: true, steps_per_update: 32, parallel_episodes: 128}
      representation:
        network: {resolution: 5}
        beta: 1
        threshold: 0.15
        schedule: {early_interval: 10000, interval: 40000, epochs: 10, updates: 20, train_size: 100000}
    weightings: &weightings
      skewfit: {alpha: -0.05, resample: true}
      droide: {temperature: 1, updates: 10, resample: true}
    trials:
      droide:
        - {}
        - {representation: {weighting: {batch_size: 1000}}}
        - {representation: {weighting: {batch_size: 1000, temperature: 0.3}}}
      skewfit:
        - {}
        - {representation: {weighting: {alpha: -0.15}}}
        - {representation: {weighting: {alpha: -0.02}}}

  steadier:
    runs: *four
    settings: *longer
    weightings: *weightings
    trials:
      droide: &steadier
        - {representation: {acting_rate: 0.002}}
        - {representation: {network: {resolution: 3}, input_gain: 24, beta: 0.3}}
        - {representation: {acting_rate: 0.005, input_gain: 12, learning_rate: 5.0e-3}}
        - {learner: {learning_rate: 1.0e-3, target_rate: 0.5}}
      skewfit: *steadier
      rig: *steadier

  latent_learner:
    runs: *four
    settings: *longer
    weightings: *weightings
    trials:
      droide: &latent_learners
        - {learner: {learning_rate: 6.0e-3, target_rate: 0.4}}
        - {learner: {frequencies: [2.5, 6, 14], action_l2: 0.02}}
        - {learner: {batch_size: 128, steps_per_update: 16}}
        - {learner: {frequencies: [4], hidden: [96, 96, 96], steps_per_update: 48}}
      skewfit: *latent_learners
      rig: *latent_learners

  strength:  # B.2.2's grid of α with two more trials, and as many of λ
    runs: *four
    settings:
      <<: *longer
      steps: 360000
      learner: {diagonals: true, batch_size: 128, steps_per_update: 16, parallel_episodes: 128}
    weightings: *weightings
    trials:
      skewfit:
        - {representation: {weighting: {alpha: -50}}}
        - {representation: {weighting: {alpha: -10}}}
        - {representation: {weighting: {alpha: -5}}}
        - {representation: {weighting: {alpha: -1}}}
        - {representation: {weighting: {alpha: -0.5}}}
        - {representation: {weighting: {alpha: -0.1}}}
        - {representation: {weighting: {alpha: -0.05}}}
        - {representation: {weighting: {alpha: -0.1, resample: false}}}
      droide:
        - {representation: {weighting: {temperature: 0.02}}}
        - {representation: {weighting: {temperature: 0.1}}}
        - {representation: {weighting: {temperature: 0.3}}}
        - {representation: {weighting: {temperature: 1}}}
        - {representation: {weighting: {temperature: 3}}}
        - {representation: {weighting: {temperature: 10}}}
        - {representation: {weighting: {temperature: 30}}}
        - {representation: {weighting: {temperature: 1, resample: false}}}

  piloted:  # what pilots under DROIDE alone chose, against what it replaced, under all three
    runs: *four
    settings:
      steps: 360000
      evaluations: 9
      snapshots: 3
      learner: {diagonals: true, parallel_episodes: 64}
      representation:
        network: {resolution: 5}
        beta: 1
        schedule: {early_steps: 110000, early_interval: 10000, interval: 40000, epochs: 10,
                   updates: 20, train_size: 100000}
    weightings: *weightings
    trials:
      droide: &piloted
        - {learner: {batch_size: 128, steps_per_update: 12}, representation: {threshold: 0.15}}
        - {learner: {annealing: 0.6, steps_per_update: 12}, representation: {threshold: 0.08}}
      skewfit: *piloted
      rig: *piloted

  latent_goals:
    runs: *four
    settings:
      steps: 360000
      evaluations: 8
      snapshots: 4
      learner: {diagonals: true, batch_size: 128, steps_per_update: 16, parallel_episodes: 128}
      representation:
        network: {resolution: 5}
        beta: 1
        threshold: 0.15
        schedule: {early_interval: 10000, interval: 40000, epochs: 10, updates: 20, train_size: 100000}
        weighting: {temperature: 1, updates: 10, resample: true}
    trials:
      droide+mega:
        - {goals: {candidates: 100}}
        - {goals: {candidates: 10}}
        - {goals: {candidates: 10, bandwidth: 0.3}}
      droide+skewfit:
        - {goals: {alpha: -1}}
        - {goals: {alpha: -0.5}}
        - {goals: {alpha: -0.1}}
      droide+goalgan:
        - {goals: {target: {band: [0.1, 0.9], skill_model: {balance: false}}}}
        - {goals: {target: {band: [0.1, 0.9], skill_model: {balance: true}}}}
        - {goals: {target: {band: [0.3, 0.7], skill_model: {balance: false}}}}
      droide+svgg:
        - {goals: {target: {temperature: 3, skill_model: {balance: false, history: 300}}}}
        - {goals: {target: {temperature: 1, skill_model: {balance: false, history: 1000}}}}
        - {goals: {target: {temperature: 3, skill_model: {balance: false, history: 1000}}}}

  # Beyond the thesis. trials.csv also has rows for settings that only their own commit knows.
  best:
    runs: *four
    settings:
      evaluations: 8
      learner: {frequencies: [1.7, 3.9, 9.1], learning_rate: 0.003}
      snapshots: 2
      steps: 120000
    trials:
      mega:
        - {}
        - {learner: {relative_goal: true}}
        - {learner: {return_floor: true}}
        - {learner: {parallel_episodes: 8, random_steps: 1500, warm_up: 1000}}
        - {learner: {hidden: [128, 128, 128], diagonals: true}}
        - {learner: {return_floor: true, relative_goal: true, annealing: 0.5, action_l2: 0.01}}
        - {learner: {return_floor: true, random_action: 0.02, action_noise: 0.1, random_action_growth: 0.3}}
        - {learner: {return_floor: true, relative_goal: true, batch_size: 1024}}
        - {learner: {return_floor: true, relabelling: {real: 0.1, future: 0.3, achieved: 0.1, behavioural: 0.5}}}
        - {learner: {return_floor: true, target_rate: 0.6}}
        - {learner: {return_floor: true, frequencies: [1.1, 2.3, 4.9, 10.3, 21.7]}}
        - {learner: {frequencies: [1.1, 2.3, 4.9, 10.3, 21.7], parallel_episodes: 16, random_steps: 1500, relative_goal: true, return_floor: true, warm_up: 1000}}
        - {learner: {frequencies: [1.1, 2.3, 4.9, 10.3, 21.7], parallel_episodes: 16, random_steps: 1500, relative_goal: true, return_floor: true, warm_up: 1000, relabelling: {real: 0.35, future: 0.25, achieved: 0.1, behavioural: 0.3}}}
        - {learner: {frequencies: [1.1, 2.3, 4.9, 10.3, 21.7], parallel_episodes: 16, random_steps: 1500, relative_goal: true, return_floor: true, warm_up: 1000, learning_rate: 0.0015, activation: gelu, layer_norm: true}}
        - {learner: {frequencies: [1.1, 2.3, 4.9, 10.3, 21.7], parallel_episodes: 16, random_steps: 1500, relative_goal: true, return_floor: true, warm_up: 1000, relabelling: {achieved: 0.1, behavioural: 0.3, future: 0.25, real: 0.35}, recent_share: 0.5}}
        - {learner: {frequencies: [1.1, 2.3, 4.9, 10.3, 21.7], parallel_episodes: 16, random_steps: 1500, relative_goal: true, return_floor: true, warm_up: 1000, relabelling: {achieved: 0.1, behavioural: 0.3, future: 0.25, real: 0.35}, batch_size: 512, annealing: 0.3}}
        - {learner: {frequencies: [1.1, 2.3, 4.9, 10.3, 21.7], parallel_episodes: 16, random_steps: 1500, relative_goal: true, return_floor: true, warm_up: 1000, relabelling: {achieved: 0.1, behavioural: 0.3, future: 0.25, real: 0.35}}, goals: {cutoff: null, bandwidth: 0.05}}
        - {learner: {frequencies: [1.1, 2.3, 4.9, 10.3, 21.7], parallel_episodes: 16, random_steps: 1500, relative_goal: true, return_floor: true, warm_up: 1000, relabelling: {achieved: 0.1, behavioural: 0.3, future: 0.25, real: 0.35}, annealing: 0.3, recent_share: 0.5, displacements: true}, goals: {bandwidth: 0.05, cutoff: null}}
        - {learner: {frequencies: [1.1, 2.3, 4.9, 10.3, 21.7], parallel_episodes: 16, random_steps: 1500, relative_goal: true, return_floor: true, warm_up: 1000, relabelling: {achieved: 0.1, behavioural: 0.3, future: 0.25, real: 0.35}, annealing: 0.3, recent_share: 0.5, displacements: true}}
      rare-failures:
        - {learner: {frequencies: [1.1, 2.3, 4.9, 10.3, 21.7], parallel_episodes: 16, random_steps: 1500, relative_goal: true, return_floor: true, warm_up: 1000, relabelling: {achieved: 0.1, behavioural: 0.3, future: 0.25, real: 0.35}, annealing: 0.3, recent_share: 0.5, random_action: 0.03, random_action_growth: 0.5}, goals: {rarity: 1.5}}
        - {learner: {frequencies: [1.1, 2.3, 4.9, 10.3, 21.7], parallel_episodes: 16, random_steps: 1500, relative_goal: true, return_floor: true, warm_up: 1000, relabelling: {achieved: 0.1, behavioural: 0.3, future: 0.25, real: 0.35}, annealing: 0.3, recent_share: 0.5, displacements: true}, goals: {rarity: 1, failure: 4}}
        - {learner: {frequencies: [1.1, 2.3, 4.9, 10.3, 21.7], parallel_episodes: 16, random_steps: 1500, relative_goal: true, return_floor: true, warm_up: 1000, relabelling: {achieved: 0.1, behavioural: 0.3, future: 0.25, real: 0.35}, annealing: 0.3, recent_share: 0.5, displacements: true}, goals: {rarity: 2, failure: 4, samples: 2000, place: 0.5}}
        - {learner: {frequencies: [1.1, 2.3, 4.9, 10.3, 21.7], parallel_episodes: 16, random_steps: 1500, relative_goal: true, return_floor: true, warm_up: 1000, relabelling: {achieved: 0.1, behavioural: 0.3, future: 0.25, real: 0.35}, annealing: 0.3, recent_share: 0.5, displacements: true}, goals: {rarity: 1, failure: 8, reach: 0.12, history: 1000}}
        - {learner: {frequencies: [1.1, 2.3, 4.9, 10.3, 21.7], parallel_episodes: 16, random_steps: 1500, relative_goal: true, return_floor: true, warm_up: 1000, relabelling: {achieved: 0.1, behavioural: 0.3, future: 0.25, real: 0.35}, annealing: 0.3, recent_share: 0.5, displacements: true}, goals: {rarity: 1, failure: 2, place: 0.15}}

  large:
    runs: [[generated-10x10-1, 100], [generated-10x10-2, 101]]
    settings:
      env: {test_goals_per_cell: 4}
      evaluations: 6
      learner: {frequencies: [1.7, 3.9, 9.1], learning_rate: 0.003}
      snapshots: 2
      steps: 240000
    trials:
      mega:
        - {}
        - {learner: {frequencies: [1.1, 2.3, 4.9, 10.3, 21.7], parallel_episodes: 16, random_steps: 1500, relative_goal: true, return_floor: true, warm_up: 1000, relabelling: {achieved: 0.1, behavioural: 0.3, future: 0.25, real: 0.35}, annealing: 0.3, recent_share: 0.5, displacements: true, hidden: [128, 128, 128], batch_size: 512, steps_per_update: 16, learning_rate: 0.002, target_rate: 0.4}, goals: {bandwidth: 0.05, cutoff: null}}
      rare-failures:
        - {learner: {frequencies: [1.1, 2.3, 4.9, 10.3, 21.7], parallel_episodes: 16, random_steps: 1500, relative_goal: true, return_floor: true, warm_up: 1000, relabelling: {achieved: 0.1, behavioural: 0.3, future: 0.25, real: 0.35}, annealing: 0.3, recent_share: 0.5, displacements: true, hidden: [128, 128, 128], batch_size: 512, steps_per_update: 16, learning_rate: 0.002, target_rate: 0.4}, goals: {rarity: 1, failure: 8, reach: 0.12, history: 1000}}

  large_longer:
    runs: [[generated-10x10-1, 100], [generated-10x10-2, 101]]
    settings:
      env: {test_goals_per_cell: 4}
      evaluations: 6
      learner: {frequencies: [1.7, 3.9, 9.1], learning_rate: 0.003}
      snapshots: 2
      steps: 600000
    trials:
      mega:
        - {learner: {frequencies: [1.1, 2.3, 4.9, 10.3, 21.7], parallel_episodes: 16, random_steps: 1500, relative_goal: true, return_floor: true, warm_up: 1000, relabelling: {achieved: 0.1, behavioural: 0.3, future: 0.25, real: 0.35}, discount: 0.99}}
        - {learner: {frequencies: [0.6, 1.3, 2.9, 6.1], parallel_episodes: 16, random_steps: 1500, relative_goal: true, return_floor: true, warm_up: 1000, relabelling: {achieved: 0.1, behavioural: 0.3, future: 0.25, real: 0.35}, annealing: 0.3, recent_share: 0.5, discount: 0.99, hidden: [128, 128, 128], diagonals: true, learning_rate: 0.002, steps_per_update: 12}, goals: {bandwidth: 0.05, cutoff: null}}
      rare-failures:
        - {learner: {frequencies: [1.1, 2.3, 4.9, 10.3, 21.7], parallel_episodes: 16, random_steps: 1500, relative_goal: true, return_floor: true, warm_up: 1000, relabelling: {achieved: 0.1, behavioural: 0.3, future: 0.25, real: 0.35}, annealing: 0.3, recent_share: 0.5, random_action: 0.03, random_action_growth: 0.5, discount: 0.99}, goals: {rarity: 1.5}}

  roadmap:  # the learner of `best`, under two selectors
    runs: *four
    settings:
      evaluations: 8
      learner: {kind: best, hidden: [64, 64], batch_size: 128, steps_per_update: 16, frequencies: [], learning_rate: 0.003}
      snapshots: 1
      steps: 24000
    trials:
      rare-failures:
        - {goals: {samples: null, reach: 0.12, history: 1000, rarity: 2, failure: 2}}
        - {goals: {samples: null, reach: 0.12, history: 1000, rarity: 1, failure: 8}}
        - {goals: {samples: null, reach: 0.12, history: 1000, rarity: 4, failure: 2}}
      mega:
        - {}
        - {goals: {cutoff: null}}
        - {goals: {cutoff: null, bandwidth: 0.05}}

  droide_best:
    runs: *four
    settings:
      env: {test_goals_per_cell: 10}
      evaluations: 6
      learner: {annealing: 0.6, diagonals: true, parallel_episodes: 64, steps_per_update: 12}
      representation: {beta: 1, network: {resolution: 5}, schedule: {early_interval: 10000, early_steps: 110000, epochs: 10, interval: 40000, train_size: 100000, updates: 20}, threshold: 0.08, weighting: {resample: true, temperature: 1, updates: 10}}
      snapshots: 2
      steps: 360000
    trials:
      droide:
        - {learner: {recent_share: 0.5, relabelling: {achieved: 0.1, behavioural: 0.3, future: 0.25, real: 0.35}, relative_goal: true, return_floor: true}, goals: {kind: mega}}
        - {learner: {recent_share: 0.5, relabelling: {achieved: 0.1, behavioural: 0.3, future: 0.25, real: 0.35}, relative_goal: true, return_floor: true}}
        - {representation: {prior_components: 10}}
      droide+switch:
        - {goals: {settled: 0.06}}

  repulsion:  # the tracked SVGG, without and with a phase of repulsion alone
    runs: *four
    settings:
      steps: 240000
      evaluations: 20
      learner: {frequencies: [1.7, 3.9, 9.1], learning_rate: 0.003}
      goals:
        target: {temperature: 3, skill_model: {balance: false, history: 300}, validity: {bandwidth: 0.4, nu: 0.003, samples: 3000, sharpness: 20, tail: gaussian}}
        sampler: {bandwidth: 0.6, learning_rate: 0.1}
    trials:
      svgg:
        - {}
        - {goals: {sampler: {repulsion_share: 0.2}}}

  # From pixels, with the CNN.
  cnn_shared:
    runs: *four
    starting_point: &cnn
      Vae: &cnn_vae {beta: 4, threshold: 0.08, batch_size: 32, learning_rate: 2.0e-3, free_nats: 0}
      VaeSchedule: &cnn_schedule {epochs: 5, updates: 40, max_frames: 512}
      ClosedForm: {alpha: -1.5, cap_quantile: 1}
      Learnt: {temperature: 0.4, learning_rate: 1.0e-3, batch_size: 32, updates: 20, cap_quantile: 1}
    settings: &cnn_settings {steps: 360000, evaluations: 6, snapshots: 2, env: {test_goals_per_cell: 10}}
    trials:
      rig:
        - {}
      droide:
        - {}
        - {representation: {prior_components: 1}}
        - {representation: {beta: 10}}
        - {learner: {algorithm: sac}}
        - {representation: {threshold: 0.14}, learner: {relative_goal: true}}

  cnn_cluttered:
    runs: [[generated-5x5-1, 100], [generated-5x5-2, 101]]
    starting_point: *cnn
    settings: {steps: 180000, evaluations: 4, snapshots: 2, representation: {beta: 4, schedule: {frozen_share: 0}},
               env: {textured: true, distractors: 1, test_goals_per_cell: 6}}
    trials:
      droide-temporal:
        - {}

  cnn_camera:
    runs: [[thesis_lib/FetchReachCamera-v0, 100], [thesis_lib/FetchReachCamera-v0, 101]]
    starting_point: *cnn
    settings:
      steps: 20000
      evaluations: 4
      snapshots: 2
      env: {options: {coarse: true}, test_episodes: 30}
      learner: {parallel_episodes: 16, steps_per_update: 2, random_steps: 2000, warm_up: 2000, frequencies: [],
                diagonals: false, relative_goal: true, discount: 0.9}
      representation: {latent_size: 3, threshold: 0.3, beta: 4,
                       schedule: {early_steps: 6000, early_interval: 1000, interval: 4000, frozen_share: 0}}
    trials:
      droide-temporal:
        - {}

  cnn_weights:  # RIG has none to tune
    runs: *four
    starting_point: &capped
      ImageNetwork: {stride: 4}
      Vae: *cnn_vae
      VaeSchedule: *cnn_schedule
      ClosedForm: {cap_quantile: 0.97}
      Learnt: {temperature: 0.4, learning_rate: 1.0e-3, batch_size: 32, updates: 20, cap_quantile: 0.97}
    settings: *cnn_settings
    trials:
      droide:
        - {representation: {weighting: {temperature: 0.2}}}
        - {representation: {weighting: {temperature: 0.4}}}
        - {representation: {weighting: {temperature: 0.8}}}
      skewfit:
        - {representation: {weighting: {alpha: -0.75}}}
        - {representation: {weighting: {alpha: -1.5}}}
        - {representation: {weighting: {alpha: -3}}}

  cnn_tuned:  # checks of the tuned weights
    runs: *four
    starting_point: *capped
    settings: &tuned
      <<: *cnn_settings
      representation: {beta: 4, weighting: {temperature: 0.2}, schedule: {frozen_share: 0}}
    trials:
      droide:
        - {representation: {network: {resolution: 20}}}
        - {representation: {network: {resolution: 82}}}
      droide-best:
        - {}
      droide-temporal:
        - {}

  cnn_longer_phases:  # ten times the VAE's updates, as in DRAG
    runs: [[generated-5x5-1, 100], [generated-5x5-2, 101]]
    starting_point: *capped
    settings: *tuned
    trials:
      droide:
        - {representation: {schedule: {updates: 400}}}

  cnn_six_mazes:
    runs: [[generated-5x5-1, 100], [generated-5x5-2, 101], [generated-5x5-3, 102],
           [generated-5x5-4, 103], [generated-5x5-5, 104], [generated-5x5-6, 105]]
    starting_point: &weighted
      Vae: *cnn_vae
      VaeSchedule: *cnn_schedule
      ImageNetwork: {stride: 4}
      Learnt: {temperature: 0.2, cap_quantile: 0.97}
    settings: *cnn_settings
    trials:
      droide:
        - {}
        - {representation: {beta: 1}}
        - {representation: {beta: 20}}
        - {learner: {relative_goal: true, return_floor: true}}
      droide-best:
        - {representation: {schedule: {frozen_share: 0.4}}}
      droide-temporal:
        - {representation: {schedule: {frozen_share: 0.4}, beta: 4}}
        - {representation: {schedule: {frozen_share: 0.4}, beta: 1}}
        - {representation: {schedule: {frozen_share: 0.4}, beta: 4}, goals: {kind: rare_failures}}

  cnn_coarse:
    runs: *four
    starting_point: *weighted
    settings: *cnn_settings
    trials:
      droide:
        - {representation: {network: {resolution: 20, stride: 2}}}
