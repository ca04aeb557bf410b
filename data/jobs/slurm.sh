#!/usr/bin/env bash
# sbatch slurm.sh JOB.yaml FOLDER. Submit it again to finish what a time limit or a lost node cut short.
#SBATCH --array=0-15
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --requeue
exec drrkit batch "$1" --out "$2" --device cuda --shard "$SLURM_ARRAY_TASK_ID/16"
