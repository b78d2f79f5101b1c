import { useState } from "preact/hooks";
import { type Problem, problemOf } from "./request.js";

export interface Action {
  /** The name given to the work that is under way. */
  busy?: string;
  problem?: Problem;
  /** Does nothing while earlier work is under way, so a double click acts once. */
  run(work: () => Promise<unknown>, name?: string): Promise<void>;
}

export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "run">>({});
  return {
    ...state,
    async run(work, name = "work") {
      if (state.busy) return;
      setState({ busy: name });
      try {
        await work();
        setState({});
      } catch (error) {
        setState({ problem: problemOf(error) });
      }
    },
  };
}
