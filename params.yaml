# What the pipeline trains. A setting that is not named here has the default of its
# configuration class; the `laptop` profile changes those for the robots only.
# It has no YAML aliases, since `dvc exp run -S` loses an edit to a mapping that has one.
profile: laptop

# To train on a cluster, give submitit's options here; see docs/clusters.md.
# slurm: {partition: gpu}

# An experiment is every method on every environment for every seed. A run that an earlier
# experiment has too is trained once, by the earlier one.
experiments:
  coverage:  # figures 4.4, 4.5, 4.6 and 4.8
    envs: [maze0, maze1, maze2, maze3]
    seeds: [0, 1, 2, 3, 4, 5, 6, 7]
    methods:
      svgg: {}
      mega: {}
      goalgan: {}
      random: {}
      svgg-no-validity: {}
      only-validity: {}

  coverage_long:  # the thesis's length and number of seeds
    envs: [maze0, maze1, maze2, maze3]
    seeds: [0, 1, 2, 3]
    settings: {steps: 4000000, snapshots: 2}
    methods:
      svgg: {}
      mega: {}

  her_limits:  # figure 2.4; maze0 is the "hard walls"
    envs: [no_walls, easy_walls, maze0]
    seeds: [0, 1, 2, 3]
    settings:
      steps: 240000
      env: {test_goal: [4, 4], test_goals_per_cell: 4}
      goals: {goal: [4, 4]}
      learner: {relabelling: {real: 0.2, future: 0.8, achieved: 0, behavioural: 0}}
    methods:
      sparse: {method: fixed}
      dense: {method: fixed, learner: {reward: dense}}

  recovery:  # figure 4.7: the walls appear early
    envs: [maze_a, maze_b]
    seeds: [0, 1, 2, 3, 4, 5, 6, 7]
    settings: {steps: 960000, snapshots: 2, change: {to: maze0, after: 0.05}}
    methods:
      svgg: {}
      mega: {}
      goalgan: {}

  recovery_capped:  # they appear at half time, and replay holds a quarter of the run
    envs: [maze_a, maze_b]
    seeds: [0, 1, 2, 3, 4, 5, 6, 7]
    settings: {steps: 960000, snapshots: 2, change: {to: maze0, after: 0.5},
               learner: {replay_capacity: 240000}}
    methods:
      svgg: {}
      mega: {}
      goalgan: {}

  recovery_uncapped:  # they appear at half time, and replay holds all of the run
    envs: [maze_a, maze_b]
    seeds: [0, 1, 2, 3, 4, 5, 6, 7]
    settings: {steps: 960000, snapshots: 2, change: {to: maze0, after: 0.5}}
    methods:
      svgg: {}
      mega: {}
      goalgan: {}

  difficulty:  # figure 4.9; without `snapshots`, a method has the runs of `coverage`
    envs: [maze0, maze1, maze2, maze3]
    seeds: [0, 1, 2, 3, 4, 5]
    methods:
      very-easy: {method: svgg, snapshots: 2, goals: {target: {beta: [5, 1]}}}
      easy: {method: svgg, snapshots: 2, goals: {target: {beta: [3, 1.5]}}}
      medium: {method: svgg}
      hard: {method: svgg, snapshots: 2, goals: {target: {beta: [1.5, 3]}}}
      very-hard: {method: svgg, snapshots: 2, goals: {target: {beta: [1, 5]}}}

  targets:  # figure 4.10
    envs: [maze0, maze1, maze2, maze3]
    seeds: [0, 1, 2, 3, 4, 5]
    methods:
      svgg: {}
      uniform: {method: only-validity}
      low-density: {method: only-validity, goals: {target: {support: low_density}}}
      crisp: {method: svgg, goals: {target: {skills: crisp}}}

  samplers:  # figure 4.11
    envs: [maze0, maze1, maze2, maze3]
    seeds: [0, 1, 2, 3, 4, 5]
    methods:
      svgd: {method: svgg}
      metropolis: {method: svgg, snapshots: 2, goals: {sampler: {kind: metropolis}}}
      gan: {method: svgg, snapshots: 2, goals: {sampler: {kind: gan}}}
      buffer: {method: svgg, snapshots: 2, goals: {sampler: {kind: buffer}}}

  raw_inputs:  # the thesis's inputs and length, with the small networks
    envs: [maze0, maze1]
    seeds: [0, 1, 2, 3, 4, 5, 6, 7]
    settings:
      steps: 4000000
      snapshots: 2
      learner: {frequencies: []}
    methods:
      svgg: {}
      mega: {}

  representation:  # figures 5.5 to 5.8
    envs: [maze0, maze1, maze2, maze3]
    seeds: [0, 1, 2, 3, 4, 5]
    settings: {steps: 720000, evaluations: 18, snapshots: 9}
    methods:
      droide: {}
      skewfit: {}
      rig: {}

  representation_small:  # a comparison: perceptrons on 5 × 5 frames
    profile: small_frames
    envs: [maze0, maze1, maze2, maze3]
    seeds: [0, 1, 2]
    settings: {steps: 720000, evaluations: 18, snapshots: 1}
    methods:
      droide: {}
      skewfit: {}
      rig: {}

  latent_goals:  # figure 5.10
    envs: [maze0, maze1, maze2, maze3]
    seeds: [0, 1, 2]
    settings: {steps: 720000, evaluations: 18, snapshots: 1}
    methods:
      droide: {snapshots: 9}
      droide+mega: {}
      droide+skewfit: {}
      droide+goalgan: {}
      droide+svgg: {}

  droide_long:  # the same DROIDE for longer, to set beside DRAG's published coverage
    envs: [maze0, maze1, maze2, maze3]
    seeds: [0, 1, 2]
    settings: {steps: 2560000, evaluations: 32, snapshots: 1}
    methods:
      droide: {}

  # Ours, not the thesis's. Their baselines are runs of the experiments above.
  beyond:  # more selectors, then `best` and its two halves
    envs: [maze0, maze1, maze2, maze3]
    seeds: [0, 1, 2]
    methods:
      learning-progress: {snapshots: 2}
      uniform-difficulty: {snapshots: 2}
      value-disagreement: {snapshots: 2}
      rare-failures: {snapshots: 2}
      mega+best-learner: {method: mega, snapshots: 2, learner: {kind: best}}
      best: {seeds: [0, 1, 2, 3, 4, 5, 6, 7], snapshots: 4}

  beyond_large:  # tuning saw none of these mazes
    envs: [generated-10x10-11, generated-10x10-12, generated-10x10-13, generated-10x10-14,
           generated-10x10-15, generated-10x10-16, generated-10x10-17, generated-10x10-18,
           generated-10x10-19, generated-10x10-20, generated-10x10-21, generated-10x10-22]
    seeds: [0]
    settings: {steps: 960000, evaluations: 20, snapshots: 2, env: {test_goals_per_cell: 5}}
    methods:
      best: {}
      mega:
        envs: [generated-10x10-11, generated-10x10-12, generated-10x10-13, generated-10x10-14,
               generated-10x10-15, generated-10x10-16]

  beyond_largest:  # nor any of these
    envs: [generated-20x20-11, generated-20x20-12, generated-20x20-13, generated-20x20-14]
    seeds: [0]
    settings: {steps: 4000000, evaluations: 20, snapshots: 1, env: {test_goals_per_cell: 3}}
    methods:
      best: {}

  beyond_recovery:  # the walls appear at half time, and replay holds all of the run
    envs: [maze_a, maze_b]
    seeds: [0, 1, 2, 3]
    settings: {steps: 960000, snapshots: 2, change: {to: maze0, after: 0.5}}
    methods:
      best: {}

  beyond_pixels:  # its baseline is in `latent_goals`
    envs: [maze0, maze1, maze2, maze3]
    seeds: [0, 1, 2]
    settings: {steps: 720000, evaluations: 18, snapshots: 1}
    methods:
      droide+switch: {}
      droide+mixture: {method: droide, representation: {prior_components: 10}}

  beyond_dynamics:  # losses on transitions, with and without the assumption of displacements
    envs: [maze0, maze1, maze2, maze3]
    seeds: [0, 1, 2]
    settings: {steps: 720000, evaluations: 18, snapshots: 1}
    methods:
      droide-best: {}
      droide-temporal: {}

  beyond_clutter:  # a textured floor and a moving distractor
    envs: [maze0]
    seeds: [0, 1, 2]
    settings: {steps: 180000, evaluations: 6, snapshots: 1,
               env: {textured: true, distractors: 1, test_goals_per_cell: 10}}
    methods:
      droide-temporal: {}
      droide: {}
      rig: {}

  beyond_door:  # the room lies behind the door; twelve seeds make four teams
    envs: [side_room]
    seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]
    settings: {steps: 300000, evaluations: 20, snapshots: 4}
    methods:
      svgg: {}
      svgg-door: {method: svgg, env: {door: {between: [[1, 0], [1, 1]]}}}
      team: {method: team-disagreement}
      team-door: {method: team-disagreement, env: {door: {between: [[1, 0], [1, 1]]}}}

  # The survey's families, each with its control. docs/survey.md describes them.
  survey_modules:
    envs: [playground]
    seeds: [0, 1, 2, 3, 4, 5]
    settings: {steps: 180000, evaluations: 15, snapshots: 1, learner: {annealing: 0.5}}
    methods:
      curious: {}
      uniform-modules: {method: curious, goals: {random_share: 1}}

  survey_distractors:  # four of them, as in CURIOUS's own experiments
    envs: [playground]
    seeds: [0, 1, 2, 3, 4, 5]
    settings: {steps: 180000, evaluations: 15, snapshots: 1, env: {distractors: 4},
               learner: {annealing: 0.5}}
    methods:
      curious: {}
      uniform-modules: {method: curious, goals: {random_share: 1}}

  survey_predicates:
    envs: [playground]
    seeds: [0, 1, 2, 3, 4, 5]
    settings: {steps: 660000, evaluations: 15, snapshots: 1, learner: {annealing: 0.5}}
    methods:
      decstr: {}
      uniform-configurations: {method: decstr, goals: {kind: random, source: prior}}

  survey_language:
    envs: [playground]
    seeds: [0, 1, 2, 3, 4, 5]
    settings: {steps: 90000, evaluations: 15, snapshots: 1}
    methods:
      imagine: {}
      no-imagination: {method: imagine, goal_space: {imagination_start: null}}

  survey_mixtures:  # the reward lies in the deepest cell
    envs: [maze0]
    seeds: [0, 1, 2, 3, 4, 5]
    settings: {steps: 180000, evaluations: 15, snapshots: 1,
               env: {test_goals_per_cell: 1, horizon: 60}}
    methods:
      agent57: {}
      ngu: {}
      extrinsic-only: {method: ngu, learner: {reward_model: {beta: 0}}}

  survey_skills:  # open ground, as in DIAYN's own experiment, and a maze
    envs: [arena, maze0]
    seeds: [0, 1, 2, 3, 4, 5]
    settings: {steps: 45000, evaluations: 15, snapshots: 1}
    per_env:
      arena: {env: {horizon: 30}}
    methods:
      diayn: {}
      random-actions: {method: diayn, learner: {random_steps: 45000, warm_up: 45000}}

  survey_similarity:  # without walls, so that the reward decides and not exploration
    envs: [no_walls]
    seeds: [0, 1, 2, 3, 4, 5]
    settings: {steps: 90000, evaluations: 15, snapshots: 1, env: {test_goals_per_cell: 10}}
    methods:
      discern: {}
      pixel-distance: {method: discern, learner: {reward_model: {kind: gaussian}}}

  survey_distance:
    envs: [maze0]
    seeds: [0, 1, 2, 3, 4, 5]
    settings: {steps: 180000, evaluations: 15, snapshots: 1}
    methods:
      learned-distance: {}
      euclidean-distance: {method: learned-distance, learner: {reward_model: null, reward: dense}}

  survey_contrastive:
    envs: [maze0, maze1, maze2, maze3]
    seeds: [0, 1, 2, 3, 4, 5]
    settings: {steps: 360000, evaluations: 15, snapshots: 1, env: {test_goals_per_cell: 10},
               learner: {annealing: 0.5}}
    methods:
      contrastive: {}

  survey_return:
    envs: [generated-10x10-11]
    seeds: [0, 1, 2, 3, 4, 5]
    settings: {steps: 180000, evaluations: 15, snapshots: 1, env: {test_goals_per_cell: 2}}
    methods:
      go-explore: {}
      mega+best-learner: {method: mega, learner: {kind: best}}
      mega: {learner: {kind: compact}}

  survey_hierarchy:
    envs: [generated-10x10-11, generated-10x10-12]
    seeds: [0, 1, 2, 3, 4, 5]
    settings: {steps: 240000, evaluations: 15, snapshots: 1,
               env: {test_goals_per_cell: 2, horizon: 85}}
    methods:
      hac: {}
      hiro: {}
      flat: {method: mega, learner: {kind: compact}}

  survey_teacher:
    envs: [maze0]
    seeds: [0, 1, 2, 3, 4, 5]
    settings: {steps: 180000, evaluations: 15, snapshots: 1}
    methods:
      amigo: {}
      random: {learner: {kind: compact}}

  survey_geodesic:
    envs: [maze0]
    seeds: [0, 1, 2, 3, 4, 5]
    settings: {steps: 240000, evaluations: 15, snapshots: 1}
    methods:
      droide+geodesic: {}
      droide: {}

  # The robots come last, so that the experiments above need no Gymnasium.
  stock_robots:  # the learner is sound
    envs: [FetchReach-v4, FetchPush-v4]
    seeds: [0, 1, 2]
    per_env:
      FetchReach-v4: {steps: 20000, evaluations: 5}
      FetchPush-v4: {steps: 1000000}
    methods:
      svgg: {}
      mega: {}

  robotics:  # figure 4.4's robot panels
    envs:
      - thesis_lib/AntMaze-v0
      - thesis_lib/FetchPickAndPlaceHard-v0
      - thesis_lib/FetchReachStuck-v0
      - thesis_lib/FetchPushMaze-v0
    seeds: [0, 1, 2]
    per_env:
      thesis_lib/FetchPickAndPlaceHard-v0: {env: {loose_threshold: 0.15}}
      thesis_lib/FetchReachStuck-v0: {env: {loose_threshold: 0.15}}
      thesis_lib/FetchPushMaze-v0: {env: {loose_threshold: 0.15}}
    methods:
      svgg: {}
      mega: {}
      goalgan: {}
      random: {}

  untrained:  # one random episode and no update, then the same test
    envs:
      - thesis_lib/AntMaze-v0
      - thesis_lib/FetchPickAndPlaceHard-v0
      - thesis_lib/FetchReachStuck-v0
      - thesis_lib/FetchPushMaze-v0
    seeds: [0, 1, 2]
    per_env:
      thesis_lib/FetchPickAndPlaceHard-v0: {env: {loose_threshold: 0.15}}
      thesis_lib/FetchReachStuck-v0: {env: {loose_threshold: 0.15}}
      thesis_lib/FetchPushMaze-v0: {env: {loose_threshold: 0.15}}
    methods:
      untrained: {method: random, steps: 1}

  robot_recovery:  # figure 4.7's robot panel
    envs: [thesis_lib/FetchReachTwoWalls-v0]
    seeds: [0, 1, 2]
    settings:
      env: {loose_threshold: 0.15}
      change: {to: thesis_lib/FetchReachStuck-v0, after: 0.5}
    methods:
      svgg: {}
      mega: {}
      goalgan: {}

  beyond_robots:  # docs/robots.md gives the reasons for these settings
    envs: [thesis_lib/AntMaze-v0]
    seeds: [0, 1, 2, 3, 4]
    settings: {env: {options: {coarse: true}}, evaluations: 6, snapshots: 1, learner: {annealing: 0.3}}
    per_env:
      thesis_lib/AntMaze-v0:
        steps: 600000
        learner: {absolute_positions: false, discount: 0.96, parallel_episodes: 8,
                  exploration_hold: 1, random_action: 0.05, random_action_growth: 0,
                  progress: {approach: 8}}
    methods:
      best+progress: {}

  beyond_camera:  # a frame takes 5 ms, so the runs are short and update often
    envs: [thesis_lib/FetchReachCamera-v0]
    seeds: [0, 1, 2]
    settings:
      steps: 20000
      evaluations: 4
      snapshots: 1
      env: {options: {coarse: true}, test_episodes: 30}
      learner: {parallel_episodes: 16, steps_per_update: 2, random_steps: 2000, warm_up: 2000,
                frequencies: [], diagonals: false, relative_goal: true, discount: 0.9}
      representation:
        latent_size: 3
        threshold: 0.3
        beta: 4
        schedule: {early_steps: 6000, early_interval: 1000, interval: 4000, frozen_share: 0}
    methods:
      droide-temporal: {}
      droide: {}
      rig: {}

# `defaults` replaces defaults, by configuration class. `experiments` changes the entries above.
profiles:
  laptop:  # docs/robots.md and docs/tuning.md give the reasons
    experiments:
      # `free_nats: 0` is the KL term that an experiment's tracked runs were trained with.
      representation: {settings: {representation: {free_nats: 0}}}
      beyond_dynamics: {settings: {representation: {free_nats: 0}}}
      beyond_clutter: {settings: {representation: {free_nats: 0}}}
      beyond_camera: {settings: {representation: {free_nats: 0}}}
      survey_geodesic: {profile: small_frames}
      # `tail: flat` is the validity model that an experiment's tracked runs were trained with.
      stock_robots:
        settings: {snapshots: 2, learner: {annealing: 0.3}}
        methods:
          svgg: {goals: {target: {validity: {tail: flat}}}}
        per_env:
          FetchPush-v4:
            steps: 200000
            evaluations: 5
            methods:
              svgg:
                goals:
                  target: {validity: {nu: 0.05}, skill_model: {balance: true, history: 1000}}
                  sampler: {bandwidth: 0.2, learning_rate: 0.03}
      robotics:
        settings:
          env: {options: {coarse: true}}
          evaluations: 10
          snapshots: 5
          learner: {annealing: 0.3}
        methods:
          svgg: {goals: {target: {validity: {tail: flat}}}}
        per_env:
          thesis_lib/FetchPickAndPlaceHard-v0:
            steps: 600000
            learner: {stop_at_goal: false, nearness: {columns: [6, 7, 8], length: 0.03}}
            methods:
              goalgan: {goals: {sampler: {goal_noise: 0.15}}}
          thesis_lib/FetchReachStuck-v0:
            steps: 120000
            learner: {relabelling: {real: 0.1, future: 0.4, achieved: 0.25, behavioural: 0.25},
                      moved_share: 0, action_noise: 0.1, random_action: 0.1, exploration_hold: 1,
                      discount: 0.98, frequencies: [1.7, 3.9, 9.1]}
            methods:
              goalgan: {goals: {sampler: {goal_noise: 0.15}}}
          thesis_lib/FetchPushMaze-v0:
            steps: 800000
            learner:
              stop_at_goal: false
              discount: 0.98
              nearness: {columns: [6, 7, 8], length: 0.05}
            methods:
              svgg:
                goals:
                  target: {validity: {nu: 0.05}, skill_model: {balance: true}}
                  sampler: {bandwidth: 0.2, learning_rate: 0.03}
              goalgan: {goals: {sampler: {goal_noise: 0.15}}}
          thesis_lib/AntMaze-v0:
            steps: 1600000
            evaluations: 8
            snapshots: 4
            env: {horizon: 400}
            learner: {relabelling: {real: 0.1, future: 0.4, achieved: 0.25, behavioural: 0.25},
                      moved_share: 0, action_noise: 0.1, random_action: 0.1, exploration_hold: 1,
                      hidden: [128, 128, 128], frequencies: [1.7, 3.9, 9.1], steps_per_update: 4,
                      learning_rate: 1.0e-3, discount: 0.99, random_action_growth: 0.01,
                      parallel_episodes: 6}
            methods:
              mega: {goals: {cutoff: -30, candidates: 500, pool: 2000}}
              svgg: {goals: {target: {validity: {sharpness: 3}, skill_model: {history: 100}}}}
      untrained:
        settings: {env: {options: {coarse: true}}, evaluations: 10, snapshots: 5,
                   learner: {annealing: 0.3}}
        per_env: {thesis_lib/AntMaze-v0: {env: {horizon: 400}}}
      robot_recovery:
        settings: {env: {options: {coarse: true}}, evaluations: 20, snapshots: 5, steps: 240000}
        methods:
          svgg: {goals: {target: {validity: {tail: flat}}}}
          goalgan: {goals: {sampler: {goal_noise: 0.15}}}
        per_env:
          thesis_lib/FetchReachTwoWalls-v0:
            learner: {relabelling: {real: 0.1, future: 0.4, achieved: 0.25, behavioural: 0.25},
                      moved_share: 0, action_noise: 0.1, random_action: 0.1, exploration_hold: 1,
                      annealing: 0.3, discount: 0.98, frequencies: [1.7, 3.9, 9.1]}

  small_frames:  # from pixels: perceptrons on 5 × 5 frames, and weights from raw likelihoods
    defaults:
      ImageNetwork: {resolution: 5, channels: [], stride: 2, keypoints: 0}
      Vae: {beta: 1, batch_size: 100, output_gain: 1, initial_log_std: 0, free_nats: 0}
      VaeSchedule: {epochs: 10, updates: 20, max_frames: null}
      Uniform: {normalize: false, cap_quantile: 1}
      ClosedForm: {normalize: false, cap_quantile: 1, alpha: -0.05}
      Learnt: {normalize: false, cap_quantile: 1, temperature: 1, batch_size: 100, updates: 10}

  smoke:
    defaults:
      Maze: {test_goals_per_cell: 2}
      PixelMaze: {test_goals_per_cell: 2}
      Learner: {hidden: [16], batch_size: 32, steps_per_update: 64, warm_up: 500,
                random_steps: 900, parallel_episodes: 32}
      LatentLearner: {hidden: [16], batch_size: 32, steps_per_update: 64, warm_up: 500,
                      random_steps: 900, parallel_episodes: 32}
      BestLearner: {hidden: [16], batch_size: 32, steps_per_update: 64, warm_up: 500,
                    random_steps: 900, parallel_episodes: 32}
      CompactLearner: {hidden: [16], batch_size: 32, steps_per_update: 64, warm_up: 500,
                       random_steps: 900}
      Contrastive: {hidden: [16], batch_size: 32, steps_per_update: 64, warm_up: 500}
      Hac: {hidden: [16], batch_size: 32, steps_per_update: 64, warm_up: 500}
      Hiro: {hidden: [16], batch_size: 32, steps_per_update: 64, warm_up: 500}
      GymLearner: {hidden: [16], batch_size: 32, steps_per_update: 64, warm_up: 500,
                   random_steps: 900, parallel_episodes: 4}
      GymEnv: {test_episodes: 2}
      ImageNetwork: {resolution: 12, channels: [4], hidden: [16]}
      VaeSchedule: {early_interval: 800, epochs: 1, updates: 4, train_size: 500}
      Learnt: {updates: 2}
      Skewed: {density_samples: 100, candidates: 100}
      LatentMega: {density_samples: 100, pool: 100}
      Target: {interval: 1000}
      SkillModel: {hidden: [8], updates: 2}
      Validity: {samples: 100}
      Svgd: {interval: 400}
      Metropolis: {interval: 1000, length: 5}
      Gan: {hidden: [8], updates: 1, interval: 1000}
      Mega: {density_samples: 100, candidates: 10, pool: 100}
      LearningProgress: {density_samples: 100, candidates: 100}
      UniformDifficulty: {density_samples: 100, candidates: 100, interval: 1000}
      ValueDisagreement: {density_samples: 100, candidates: 100}
      RareFailures: {samples: 500}
    experiments:
      all: {seeds: [0, 1], settings: {steps: 3840}}
      coverage_long: {seeds: [0]}
      difficulty: {seeds: [0]}
      targets: {seeds: [0]}
      samplers: {seeds: [0]}
      latent_goals: {seeds: [0], methods: {droide: {snapshots: 1}}}
      representation_small:
        profile: smoke
        seeds: [0]
        settings: {representation: {network: {resolution: 5, channels: []}}}
      droide_long: {seeds: [0]}
      beyond: {seeds: [0], methods: {best: {seeds: [0]}}}
      beyond_large:
        envs: [generated-10x10-11, generated-10x10-12]
        seeds: [0]
        settings: {evaluations: 2, env: {test_goals_per_cell: 1}}
        methods: {mega: {envs: [generated-10x10-11]}}
      beyond_largest:
        envs: [generated-10x10-13, generated-10x10-14]
        seeds: [0]
        settings: {evaluations: 2, env: {test_goals_per_cell: 1}}
      beyond_pixels: {seeds: [0]}
      beyond_dynamics: {seeds: [0]}
      beyond_camera:
        seeds: [0]
        settings: {steps: 200, evaluations: 2, env: {test_episodes: 2},
                   learner: {parallel_episodes: 2, random_steps: 50, warm_up: 50}}
      beyond_clutter: {seeds: [0], settings: {evaluations: 2, env: {test_goals_per_cell: 1}}}
      survey_contrastive: {envs: [maze0]}
      survey_hierarchy: {envs: [generated-10x10-11]}
      beyond_door: {seeds: [0, 1, 2]}
      stock_robots:
        per_env:
          FetchReach-v4: {steps: 1200, evaluations: 2}
          FetchPush-v4: {steps: 1200, evaluations: 2}
      robotics:
        settings: {env: {options: {coarse: true}}, steps: 1200, evaluations: 2}
        per_env:
          thesis_lib/AntMaze-v0: {env: {horizon: 50}}
          thesis_lib/FetchPushMaze-v0: {env: {horizon: 50}}
      untrained:
        settings: {env: {options: {coarse: true}}}
        per_env:
          thesis_lib/AntMaze-v0: {env: {horizon: 50}}
          thesis_lib/FetchPushMaze-v0: {env: {horizon: 50}}
      beyond_robots:
        per_env:
          thesis_lib/AntMaze-v0: {steps: 1200, evaluations: 2, env: {horizon: 50}}
      robot_recovery: {settings: {env: {options: {coarse: true}}, steps: 2000, evaluations: 10}}

  # The appendices' values. docs/departures.md lists the gaps that other sources fill.
  thesis:
    defaults:
      Run: {steps: 4000000, evaluations: 80}
      Learner:
        hidden: [512, 512, 512]
        activation: gelu
        layer_norm: true
        frequencies: []
        batch_size: 2000
        steps_per_update: 1
        learning_rate: 1.0e-3
        discount: 0.99
        action_l2: 0.1
        action_noise: 0.1
        warm_up: 2500
        target_rate: 0.05
        target_interval: 40
        parallel_episodes: 1
        precision: float32
      Target: {temperature: 1, interval: 4000, band: [0.1, 0.9]}
      SkillModel: {hidden: [64, 64], activation: gelu, frequencies: [], learning_rate: 1.0e-3,
                   batch_size: 100, updates: 100, history: 1000, balance: true}
      Validity: {bandwidth: 1, nu: 0.01, samples: 5000, sharpness: null}
      Svgd: {particles: 100, interval: 20, bandwidth: 1, optimiser: plain, learning_rate: 1.0e-3}
      Metropolis: {chains: 1, length: 10000}
      Mega: {bandwidth: 0.1, density_samples: 10000, candidates: 100, pool: 100, cutoff: -3}
      Gan: {hidden: [64, 64], noise_size: 4, interval: 2000, batch_size: 200, updates: 100,
            learning_rate: 1.0e-3, history: 1000, goal_noise: 0}
      LatentLearner: {hidden: [512, 512, 512], activation: relu, layer_norm: true, frequencies: [],
                      batch_size: 2000, steps_per_update: 1, learning_rate: 1.0e-3, discount: 0.98,
                      action_l2: 0.1, action_noise: 0.1, warm_up: 2500, target_rate: 0.05,
                      target_interval: 40, parallel_episodes: 1, diagonals: false, annealing: 0}
      BestLearner: {hidden: [512, 512, 512], activation: gelu, layer_norm: true,
                    frequencies: [1.1, 2.3, 4.9, 10.3, 21.7], batch_size: 2000, steps_per_update: 1,
                    learning_rate: 1.0e-3, discount: 0.99, action_l2: 0.1, action_noise: 0.1,
                    warm_up: 2500, target_rate: 0.05, target_interval: 40, parallel_episodes: 1,
                    precision: float32}
      GymLearner: {hidden: [512, 512, 512], activation: gelu, layer_norm: true, frequencies: [],
                   batch_size: 2000, steps_per_update: 1, learning_rate: 1.0e-3, discount: 0.99,
                   action_l2: 0.1, action_noise: 0.1, warm_up: 2500, target_rate: 0.05,
                   target_interval: 40, parallel_episodes: 1, precision: float32,
                   relabelling: {real: 0.1, future: 0.4, achieved: 0.25, behavioural: 0.25},
                   moved_share: 0, random_action: 0.1, exploration_hold: 1, relative_goal: false,
                   stop_at_goal: false}
      ImageNetwork: {resolution: 82, channels: [32, 64, 128, 256], stride: 2, keypoints: 0,
                     hidden: [512, 128]}
      Vae: {latent_size: 2, beta: 2, learning_rate: 2.0e-3, batch_size: 100, input_gain: 1,
            output_gain: 1, initial_log_std: 0, free_nats: 0, acting_rate: 1, threshold: 0.15}
      VaeSchedule: {early_steps: 100000, early_interval: 5000, interval: 10000, epochs: 1,
                    updates: 50, train_size: 5000, max_frames: null}
      LatentMega: {bandwidth: 0.1, candidates: 100, pool: 100}
      Skewed: {alpha: -1}
      ClosedForm: {alpha: -1, resample: true, normalize: false, cap_quantile: 1}
      Learnt: {temperature: 1, learning_rate: 2.0e-6, batch_size: 100, updates: 10, resample: false,
               normalize: false, cap_quantile: 1}
    experiments:
      her_limits: {settings: {steps: 10000000}}
      recovery: {settings: {steps: 8000000}}
      recovery_uncapped: {settings: {steps: 8000000}}
      representation: {settings: {steps: 4000000, evaluations: 100, snapshots: 20}}
      latent_goals:
        seeds: [0, 1, 2, 3, 4, 5]
        settings: {steps: 4000000, evaluations: 100, snapshots: 20}
      droide_long:
        seeds: [0, 1, 2, 3, 4, 5]
        settings: {steps: 4000000, evaluations: 100, snapshots: 20}
      beyond_pixels: {settings: {steps: 4000000, evaluations: 100}}
      robotics:
        seeds: [0, 1, 2, 3]
        per_env:
          thesis_lib/AntMaze-v0:
            {learner: {steps_per_update: 2, random_action_growth: 0.01, stop_at_goal: true}}
          thesis_lib/FetchPickAndPlaceHard-v0: {steps: 1500000, learner: {steps_per_update: 4}}
          thesis_lib/FetchReachStuck-v0: {steps: 3000000}
          thesis_lib/FetchPushMaze-v0: {steps: 10000000}
        methods:
          svgg-no-validity: {}
          only-validity: {}
      robot_recovery: {seeds: [0, 1, 2, 3], settings: {steps: 6000000}}
