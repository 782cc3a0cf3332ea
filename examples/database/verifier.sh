#!/bin/bash
# Replays creation.sql in an empty database, and proves each rule by a query.
set -eo pipefail
cat - creation.sql /dev/fd/3 <<'START' 3<<'RULES' | (cd / && sudo -u postgres psql --quiet --no-psqlrc --set ON_ERROR_STOP=1)
DROP DATABASE IF EXISTS verification;
CREATE DATABASE verification;
\connect verification
START
;
DO $$ BEGIN
  ASSERT (SELECT count(*) FROM comptes JOIN equipes ON equipes.id = equipe_id) = 20, 'il faut vingt comptes';
  ASSERT (SELECT bool_and(mot_de_passe ~ '^\$2[aby]\$') FROM comptes), 'un mot de passe est en clair';

  UPDATE comptes SET mot_de_passe = 'essai' WHERE id = (SELECT id FROM comptes LIMIT 1);
  ASSERT (SELECT count(*) FROM comptes WHERE mot_de_passe = crypt('essai', mot_de_passe)) = 1, 'une modification n''est pas hachée';

  BEGIN
    UPDATE comptes SET identifiant = 'doublon';
    RAISE 'deux comptes peuvent avoir le même identifiant';
  EXCEPTION WHEN unique_violation THEN NULL;
  END;
  BEGIN
    UPDATE comptes SET equipe_id = -1;
    RAISE 'un compte peut désigner une équipe qui n''existe pas';
  EXCEPTION WHEN foreign_key_violation THEN NULL;
  END;
END $$;
\echo Toutes les règles tiennent.
RULES
