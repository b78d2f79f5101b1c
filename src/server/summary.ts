import { PERMISSIONS, type Permission, type SessionSummary, type Share } from "../contract/api.js";
import type { SessionInfo } from "../store/store.js";

export function summaryOf(
  { record, health, holder }: SessionInfo,
  { owner, permissions }: Pick<SessionSummary, "owner" | "permissions">,
): SessionSummary {
  return { ...record, owner, permissions, health, ...(holder && { holder }) };
}

export function ownSummary(info: SessionInfo, owner: string): SessionSummary {
  return summaryOf(info, { owner, permissions: [...PERMISSIONS] });
}

export function permissionsOf(user: string, owner: string, shares: Share[]): Permission[] {
  return user === owner ? [...PERMISSIONS] : (shares.find((share) => share.user === user)?.permissions ?? []);
}
